package generators

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// An outputDir is the directory of a wrapper, which need not exist.
type outputDir struct {
	source *source.Dir
	// isLink reports whether --output-dir names a symbolic link to it.
	isLink bool
	// existing is the user's own code there. It is nil for --clean.
	existing *syntax.Package
}

func readOutputDir(ctx context.Context, opts *Options) (*outputDir, error) {
	path, err := locate.Canonical(opts.OutputDir)
	if err != nil {
		return nil, problem.In(opts.OutputDir, "cannot be the --output-dir: %w; name another", problem.Cause(err))
	}
	if err := cmp.Or(checkMeantAsDirectory(opts.OutputDir), checkOutputDir(ctx, path)); err != nil {
		return nil, err
	}
	// Unlike Canonical, Abs leaves links as they are, also those in the working directory.
	given, _ := filepath.Abs(opts.OutputDir)
	info, err := os.Lstat(given)
	dir := &outputDir{isLink: err == nil && info.Mode().Type() == fs.ModeSymlink}
	if dir.source, err = source.ReadDir(path); err != nil || opts.Clean {
		return dir, err
	}

	root := locate.ModuleRoot(path)
	if root == "" {
		return nil, problem.In(path, "is in no Go module, so nothing could import a wrapper there; give --output-dir a directory in your own module")
	}
	location, err := locate.InDirectory(ctx, path)
	if err != nil {
		return nil, err
	}
	inVendor := strings.Contains(filepath.ToSlash(strings.TrimPrefix(path, root))+"/", "/vendor/")
	if inVendor || module.CheckImportPath(location.ImportPath) != nil {
		return nil, problem.In(path, "could not be imported as %q; give --output-dir a directory with a plain name, such as pkg/kube", location.ImportPath)
	}
	// With a Loader of its own, the clientset's Universe has this package only if the clientset imports it.
	dir.existing, err = syntax.NewLoader().Load(location.ImportPath, dir.source)
	return dir, err
}

func checkOutputDir(ctx context.Context, dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return problem.In(dir, "is a file; give --output-dir a directory")
	}
	place, err := locate.ManagedPlace(ctx, dir)
	if place != "" {
		return problem.In(dir, "is in %s, which the go command manages; give --output-dir a directory in your own module", place)
	}
	// A run in place removes all output below typed/ that it did not write itself.
	for parent := range locate.Ancestors(dir) {
		if filepath.Base(parent) != clientset.TypedDir {
			continue
		}
		if matches, _ := fs.Glob(os.DirFS(filepath.Dir(parent)), "clientset*.go"); len(matches) > 0 {
			return insideClientset(dir)
		}
	}
	return err
}

func insideClientset(dir string) error {
	return problem.In(dir, "is part of a clientset; give --output-dir a directory of its own, or drop it to write in place")
}

// checkMeantAsDirectory refuses to make a directory of what a shell should have
// expanded, or of an import path. A leading ./ says that it is meant.
func checkMeantAsDirectory(given string) error {
	slashed := filepath.ToSlash(given)
	first, _, hasMore := strings.Cut(slashed, "/")
	if first == "" || locate.IsDir(first) {
		return nil
	}
	if strings.ContainsAny(first[:1], "~$%") {
		return fmt.Errorf("--output-dir %s: no shell has expanded %s; spell the directory out", given, first)
	}
	wd, _ := locate.Canonical(".") // It cannot fail: the caller has resolved a relative path.
	root := locate.ModuleRoot(wd)
	modulePath, _ := locate.ModulePath(root) // Outside a module, the test for a host name below still applies.
	if below, ok := strings.CutPrefix(slashed, modulePath+"/"); ok && root != "" {
		return fmt.Errorf("--output-dir %s: is an import path; give its directory, %s", given, problem.Path(filepath.Join(root, below)))
	}
	if hasMore && strings.Index(first, ".") > 0 {
		return fmt.Errorf("--output-dir %s: looks like an import path; give a directory, or write ./%s if it is one", given, slashed)
	}
	return nil
}
