// Package locate finds packages with "go list". It runs in the user's own
// environment, so that GOFLAGS, workspaces and vendor/ count.
package locate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/problem"
)

// A Package is where a package is.
type Package struct {
	// Dir is absolute and free of symbolic links, so that it identifies files.
	ImportPath, Dir string
	// listed has, by import path, all that the package imports, directly or not.
	listed map[string]listedPackage
}

type listedPackage struct {
	ImportPath, Dir string
	DepOnly         bool
	Error           struct{ Err string }
}

// Argument finds the packages that a directory, an import path or a pattern
// names. A pattern gives only those whose directories match. Unlike the go
// command, one such as ./... looks into nested modules too.
func Argument(ctx context.Context, arg string, matches func(dir string) bool) ([]Package, error) {
	root, isPattern := strings.CutSuffix(arg, "...")
	info, err := os.Stat(filepath.Clean(root))
	switch {
	case err != nil:
		found, err := list(ctx, "", arg)
		return slices.DeleteFunc(found, func(pkg Package) bool { return isPattern && !matches(pkg.Dir) }), err
	case !info.IsDir():
		return nil, fmt.Errorf("%s: is a file; name its directory, %s", arg, filepath.Dir(arg))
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
		workDir := dir
		if ManagedPlace(ctx, dir) != "" {
			workDir = "" // The user's module resolves a dependency's imports.
		}
		packages, err := list(ctx, workDir, dir)
		if err != nil {
			return nil, err
		}
		found = append(found, packages...)
	}
	return found, nil
}

// list finds the packages that match pattern, as the module in workDir has them.
func list(ctx context.Context, workDir, pattern string) ([]Package, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", "list", "-e", "-deps", "-json=ImportPath,Dir,DepOnly,Error", "--", pattern)
	cmd.Dir, cmd.Stderr = workDir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, problem.In(pattern, "cannot be looked up with go list: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	var found []Package
	all := Package{listed: map[string]listedPackage{}}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var listed listedPackage
		if err := decoder.Decode(&listed); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		if all.listed[listed.ImportPath] = listed; !listed.DepOnly {
			pkg, err := all.Import(listed.ImportPath)
			if err != nil {
				return nil, err
			}
			found = append(found, pkg)
		}
	}
	return found, nil
}

// Import finds a package that p imports, directly or not.
func (p Package) Import(importPath string) (Package, error) {
	// If go list found the directory, its error is about the files, which this run may regenerate.
	listed := p.listed[importPath]
	if listed.Dir == "" {
		cause := cmp.Or(strings.Join(strings.Fields(listed.Error.Err), " "), "no file that builds here imports it")
		return Package{}, problem.In(importPath, "no such package (%s); correct the name, run client-gen first, or import it and run go mod tidy", cause)
	}
	dir, err := Canonical(listed.Dir)
	return Package{ImportPath: importPath, Dir: dir, listed: p.listed}, err
}
