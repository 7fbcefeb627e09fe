package clientset

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// TypedDir is the directory of a clientset that holds its groups.
const TypedDir = "typed"

func notAClientset(pkg *syntax.Package) error {
	cause := "it has no type Interface with a getter for each API group"
	if pkg.Name == "" {
		cause = "it has no Go files"
	}
	remedy := "name the package in which client-gen wrote clientset.go"
	if pkg.Name == "" && hasTypedDir(pkg.Dir) {
		remedy = "run client-gen first"
	} else if dir := nearbyClientset(pkg.Dir); dir != "" {
		remedy = "did you mean " + problem.Path(dir) + "?"
	}
	return problem.In(pkg.Dir, "is not a clientset: %s; %s", cause, remedy)
}

func hasTypedDir(dir string) bool {
	typed, err := os.Stat(filepath.Join(dir, TypedDir))
	return err == nil && typed.IsDir()
}

// nearbyClientset looks for what was meant by a directory inside a clientset,
// or a little above one.
func nearbyClientset(dir string) string {
	isClientset := func(candidate string) bool { return candidate != dir && hasTypedDir(candidate) }
	for parent := range locate.Ancestors(dir) {
		if isClientset(parent) {
			return parent
		}
	}
	const searchLimit = 500
	queue := []string{dir}
	for i := 0; i < min(len(queue), searchLimit); i++ {
		if isClientset(queue[i]) {
			return queue[i]
		}
		entries, _ := os.ReadDir(queue[i]) // What cannot be read is not suggested.
		for _, entry := range entries {
			if name := entry.Name(); entry.IsDir() && name != "vendor" && !strings.HasPrefix(name, ".") {
				queue = append(queue, filepath.Join(queue[i], name))
			}
		}
	}
	return ""
}
