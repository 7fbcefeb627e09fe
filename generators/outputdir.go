package generators

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
	// importPath and existing, the user's own code there, are not read for --clean.
	importPath string
	existing   *syntax.Package
}

func readOutputDir(ctx context.Context, opts *Options) (*outputDir, error) {
	path, err := locate.Canonical(opts.OutputDir)
	if err != nil {
		return nil, problem.In(opts.OutputDir, "cannot be the --output-dir: %w; name another", problem.Cause(err))
	}
	if err := checkOutputDir(ctx, path); err != nil {
		return nil, err
	}
	info, err := os.Lstat(filepath.Clean(opts.OutputDir))
	dir := &outputDir{isLink: err == nil && info.Mode().Type() == fs.ModeSymlink}
	if dir.source, err = source.ReadDir(path); err != nil || opts.Clean {
		return dir, err
	}

	if err := checkMeantAsDirectory(opts.OutputDir); err != nil {
		return nil, err
	}
	if locate.ModuleRoot(path) == "" {
		return nil, problem.In(path, "is in no Go module, so nothing could import a wrapper there; give --output-dir a directory in your own module")
	}
	location, err := locate.InDirectory(ctx, path)
	if err != nil {
		return nil, err
	}
	dir.importPath = location.ImportPath
	// Its own Universe keeps this package apart from the clientset.
	dir.existing, err = syntax.NewLoader().Load(dir.importPath, dir.source)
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
	// There, the two modes would take each other's files for orphans.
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
	wd, _ := locate.Canonical(".") // The directory was resolved against it.
	root := locate.ModuleRoot(wd)
	module, _ := locate.ModulePath(root) // Without one, only the dot tells an import path.
	if below, ok := strings.CutPrefix(slashed, module+"/"); ok && root != "" {
		return fmt.Errorf("--output-dir %s: is an import path; give its directory, %s", given, problem.Path(filepath.Join(root, below)))
	}
	if hasMore && strings.Index(first, ".") > 0 {
		return fmt.Errorf("--output-dir %s: looks like an import path; give a directory, or write ./%s if it is one", given, slashed)
	}
	return nil
}
