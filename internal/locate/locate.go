// Package locate finds packages. go.mod says where a module's own are, and "go list"
// finds all others, in the user's environment, so that GOFLAGS, workspaces and vendor/ count.
//
// go list cannot find them all: it refuses a module whose go.mod or vendor/ lacks
// what client-gen's new output imports, which is how a first run finds it.
package locate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/retry-gen/retry-gen/internal/problem"
)

// A Package is where a package is.
type Package struct {
	// Dir is absolute and free of symbolic links, so that it identifies files.
	ImportPath, Dir string
	finder          *finder
}

// A finder resolves import paths as the go command does in workDir.
type finder struct {
	workDir string
	// modulePath is empty outside a module.
	modulePath, moduleDir string
	// listed has the directories that go list has reported so far, by import path.
	listed map[string]string
}

// InModule returns the package in dir, which is canonical and need not exist.
// Its ImportPath is empty if no go.mod gives it one.
func InModule(dir string) Package {
	f := &finder{workDir: dir, moduleDir: Enclosing(dir, "go.mod"), listed: map[string]string{}}
	goMod, _ := os.ReadFile(filepath.Join(f.moduleDir, "go.mod")) // If it cannot be read, go list says why.
	if f.moduleDir == "" || modfile.ModulePath(goMod) == "" {
		return Package{Dir: dir, finder: f}
	}
	f.modulePath = modfile.ModulePath(goMod)
	rel, _ := filepath.Rel(f.moduleDir, dir) // The one encloses the other.
	return Package{ImportPath: filepath.ToSlash(filepath.Join(f.modulePath, rel)), Dir: dir, finder: f}
}

// Argument finds the packages that a directory, an import path or a pattern
// names. A pattern gives only those whose directories match. Unlike the go
// command, one such as ./... looks into nested modules too.
func Argument(arg string, matches func(dir string) bool) ([]Package, error) {
	wd, err := problem.WorkingDir()
	if err != nil {
		return nil, err
	}
	here := InModule(wd).finder
	root, isPattern := strings.CutSuffix(arg, "...")
	_, err = os.Stat(filepath.Clean(root))
	switch own := here.ownDir(arg); {
	case err != nil && own != "" && !isPattern:
		root = own
	case err != nil:
		found, err := here.list(arg)
		return slices.DeleteFunc(found, func(pkg Package) bool { return isPattern && !matches(pkg.Dir) }), err
	}
	if root, err = Canonical(filepath.Clean(root)); err != nil {
		return nil, err
	}
	dirs := []string{root}
	if isPattern {
		if dirs, err = Directories(root); err != nil {
			return nil, err
		}
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !matches(dir) })
	}
	var found []Package
	for _, dir := range dirs {
		packages := []Package{InModule(dir)}
		if packages[0].ImportPath == "" || ManagedPlace(dir) != "" {
			// The user's module resolves a dependency's imports.
			if packages, err = here.list(dir); err != nil {
				return nil, err
			}
		}
		found = append(found, packages...)
	}
	return found, nil
}

// DirOf finds a package that p imports, directly or not.
func (p Package) DirOf(importPath string) (dir string, err error) {
	f := p.finder
	if own := f.ownDir(importPath); own != "" {
		return Canonical(own)
	}
	// Listing p finds all its imports at once. Where that fails, one alone may still be found.
	for _, pattern := range []string{p.ImportPath, importPath} {
		if f.listed[importPath] == "" {
			_, err = f.list(pattern)
		}
	}
	if f.listed[importPath] == "" {
		return "", cmp.Or(err, problem.In(importPath, "is not the import path of one package; correct it"))
	}
	return Canonical(f.listed[importPath])
}

// ownDir returns the directory of a package in the finder's own module, or "".
func (f *finder) ownDir(importPath string) string {
	rel, ok := strings.CutPrefix(importPath+"/", f.modulePath+"/")
	if dir := filepath.Join(f.moduleDir, rel); ok && f.modulePath != "" && Exists(dir) && Enclosing(dir, "go.mod") == f.moduleDir {
		return dir
	}
	return ""
}

// list finds the packages that match pattern, and remembers all that they import.
func (f *finder) list(pattern string) ([]Package, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", "list", "-e", "-deps", "-json=ImportPath,Dir,DepOnly,Error", "--", pattern)
	cmd.Dir, cmd.Stderr = f.workDir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, problem.In(pattern, "cannot be looked up with go list: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	var found []Package
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var pkg struct {
			ImportPath, Dir string
			DepOnly         bool
			Error           struct{ Err string }
		}
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		if f.listed[pkg.ImportPath] = pkg.Dir; pkg.DepOnly {
			continue
		}
		// If go list found the directory, its error is about the files, which this run may regenerate.
		if pkg.Dir == "" {
			return nil, problem.In(pkg.ImportPath, "no such package (%s); correct the name, run client-gen first, or import it and run go mod tidy",
				strings.Join(strings.Fields(pkg.Error.Err), " "))
		}
		dir, err := Canonical(pkg.Dir)
		if err != nil {
			return nil, err
		}
		found = append(found, Package{ImportPath: pkg.ImportPath, Dir: dir, finder: f})
	}
	return found, nil
}
