package generators

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/module"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
)

// notADirectory matches the first element of what a shell should have expanded, or of an import path.
var notADirectory = regexp.MustCompile(`^([~$%][^/]*|[^./]+\.[^/]+/)`)

// findOutputDir returns the directory of a wrapper, which need not exist. It refuses
// one that nothing could import, or where another tool or run would undo the work.
func findOutputDir(given string) (string, error) {
	if first := notADirectory.FindString(filepath.ToSlash(given)); first != "" && !locate.Exists(first) {
		return "", fmt.Errorf("--output-dir %s: looks like an import path, or like something for a shell to expand; "+
			"give a directory, or write ./%[1]s if it is one", given)
	}
	dir, err := locate.Canonical(given)
	if err != nil {
		return "", problem.In(given, "cannot be the --output-dir: %w; name another", problem.Cause(err))
	}
	root := locate.Enclosing(dir, "go.mod")
	inModule := "module" + filepath.ToSlash(strings.TrimPrefix(dir, root))
	owner := locate.Enclosing(dir, clientset.TypedDir)
	switch {
	case root == "" || locate.ManagedPlace(dir) != "" || strings.Contains(inModule+"/", "/vendor/"):
		return "", problem.In(dir, "is outside any module, in vendor/ or in the module cache; give --output-dir a directory in your own module")
	case module.CheckImportPath(inModule) != nil:
		return "", problem.In(dir, "could not be imported; give --output-dir a directory with a plain name, such as pkg/kube")
	// A run in place removes all output below typed/ that it did not write itself.
	case owner != "" && clientset.HasLayout(owner) && locate.IsWithin(filepath.Join(owner, clientset.TypedDir), dir):
		return "", problem.In(dir, "is part of a clientset; give --output-dir a directory of its own, or drop it to write in place")
	}
	return dir, nil
}
