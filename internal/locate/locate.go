// Package locate finds packages and modules. It runs the go command in the
// user's own environment, so that GOFLAGS, workspaces and vendor/ count.
package locate

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"

	"github.com/retry-gen/retry-gen/internal/problem"
)

// A Package is where a package is.
type Package struct {
	ImportPath string
	// Dir is absolute and free of symbolic links, so that it identifies files.
	Dir string
	// workDir is where the go command resolves this package's imports. Empty
	// means the working directory.
	workDir string
}

// Argument finds the package named on the command line, by directory or by
// import path.
func Argument(ctx context.Context, arg string) (Package, error) {
	if arg == "" {
		return Package{}, errors.New("an argument is empty; name a clientset's package or directory")
	}
	switch info, err := os.Stat(arg); {
	case err == nil && info.IsDir():
		return InDirectory(ctx, arg)
	case err == nil:
		return Package{}, fmt.Errorf("%s: is a file; name its directory, %s", arg, filepath.Dir(arg))
	case isPath(arg):
		return Package{}, fmt.Errorf("%s: %w; correct the path, or run client-gen first", arg, problem.Cause(err))
	}
	return Package{}.Import(ctx, strings.TrimRight(filepath.ToSlash(arg), "/"))
}

func isPath(arg string) bool {
	return filepath.IsAbs(arg) || build.IsLocalImport(filepath.ToSlash(arg))
}

// Pattern finds the packages that a pattern such as ./... covers, and whose
// directories match. Unlike the go command, it looks into nested modules too.
func Pattern(ctx context.Context, pattern string, matches func(dir string) bool) ([]Package, error) {
	root := filepath.Clean(strings.TrimSuffix(pattern, "..."))
	if !isPath(pattern) && !exists(root) {
		listed, err := goList[listedPackage](ctx, "", nil, "-find", "-json=ImportPath,Dir", "--", pattern)
		var found []Package
		for _, pkg := range listed {
			if dir, err := Canonical(pkg.Dir); err == nil && pkg.Dir != "" && matches(dir) {
				found = append(found, Package{ImportPath: pkg.ImportPath, Dir: dir})
			}
		}
		return found, err
	}
	root, err := Canonical(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; correct the path", pattern, problem.Cause(err))
	}
	var found []Package
	for dir, err := range Directories(root) {
		if err == nil && matches(dir) {
			var pkg Package
			pkg, err = InDirectory(ctx, dir)
			found = append(found, pkg)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Directories yields root, if it exists, and the directories below it in which
// the go command would look for packages.
func Directories(root string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		_ = filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error { // Errors are yielded, not returned.
			switch name := filepath.Base(dir); {
			case dir != root && entry.IsDir() && (name == "testdata" || name == "vendor" || name[0] == '.' || name[0] == '_'):
				return fs.SkipDir
			case errors.Is(err, fs.ErrNotExist), err == nil && !entry.IsDir():
				return nil
			case err != nil:
				err = problem.In(dir, "cannot be read: %w; check its permissions", problem.Cause(err))
			}
			if !yield(dir, err) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

// InDirectory finds the package in a directory. It takes the import path from
// go.mod, because "go list" fails on the half-generated and half-vendored
// modules that a run is meant to complete.
func InDirectory(ctx context.Context, arg string) (Package, error) {
	dir, err := Canonical(arg)
	if err != nil {
		return Package{}, fmt.Errorf("%s: %w; correct the path", arg, problem.Cause(err))
	}
	if root := vendorRoot(dir); root != "" {
		return Package{ImportPath: importPathBelow("", root, dir), Dir: dir, workDir: filepath.Dir(root)}, nil
	}
	root := ModuleRoot(dir)
	if root == "" {
		return Package{}, problem.In(dir, "is in no Go module; run \"go mod init\" in the project's root")
	}
	modulePath, err := ModulePath(root)
	if err != nil {
		return Package{}, err
	}
	pkg := Package{ImportPath: importPathBelow(modulePath, root, dir), Dir: dir}
	place, err := ManagedPlace(ctx, dir)
	if place == "" {
		pkg.workDir = root
	}
	return pkg, err
}

func importPathBelow(rootImportPath, root, dir string) string {
	return path.Join(rootImportPath, strings.TrimPrefix(filepath.ToSlash(strings.TrimPrefix(dir, root)), "/"))
}

// Below returns the package in dir, which is below p's directory.
func (p Package) Below(dir string) Package {
	return Package{ImportPath: importPathBelow(p.ImportPath, p.Dir, dir), Dir: dir, workDir: p.workDir}
}

// Import finds a package that p imports.
func (p Package) Import(ctx context.Context, importPath string) (Package, error) {
	found, err := p.Imports(ctx, []string{importPath})
	return found[importPath], err
}

// Imports finds packages that p imports, with at most one run of the go command.
func (p Package) Imports(ctx context.Context, importPaths []string) (map[string]Package, error) {
	found := map[string]Package{}
	var elsewhere []string
	for _, importPath := range importPaths {
		if err := module.CheckImportPath(importPath); err != nil {
			return nil, fmt.Errorf("%s: is neither a directory nor an import path: %w; correct it", importPath, errors.Unwrap(err))
		}
		if dir := p.neighbor(importPath); dir != "" {
			found[importPath] = Package{ImportPath: importPath, Dir: dir, workDir: p.workDir}
		} else {
			elsewhere = append(elsewhere, importPath)
		}
	}
	if len(elsewhere) == 0 {
		return found, nil
	}
	listed, err := goList[listedPackage](ctx, p.workDir, nil, append([]string{"-find", "-json=ImportPath,Dir,Error", "--"}, elsewhere...)...)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot be looked up: %w", elsewhere[0], err)
	}
	for _, pkg := range listed {
		// If go list found the directory, its error is about the files, which this run may regenerate.
		if pkg.Dir == "" {
			return nil, fmt.Errorf("%s: no such directory or package; correct the name, run client-gen first, or import it and run go mod tidy (go list says: %s)",
				pkg.ImportPath, strings.Join(strings.Fields(pkg.Error.Err), " "))
		}
		dir, err := Canonical(pkg.Dir)
		if err != nil {
			return nil, err
		}
		found[pkg.ImportPath] = Package{ImportPath: pkg.ImportPath, Dir: dir, workDir: p.workDir}
	}
	for _, importPath := range elsewhere {
		if found[importPath].Dir == "" {
			return nil, fmt.Errorf("%s: is not one package; name a clientset's package or directory", importPath)
		}
	}
	return found, nil
}

// neighbor returns the directory of a package below p or in p's module, or "".
// Most runs thus avoid "go list", which takes longer than the rest of a run.
func (p Package) neighbor(importPath string) string {
	rel, err := filepath.Rel(p.ImportPath, importPath)
	if p.Dir == "" || err != nil {
		return ""
	}
	dir := filepath.Join(p.Dir, rel)
	if !filepath.IsLocal(rel) && (ModuleRoot(dir) != ModuleRoot(p.Dir) || p.workDir != ModuleRoot(dir)) {
		return ""
	}
	dir, _ = filepath.EvalSymlinks(dir)
	return dir
}
