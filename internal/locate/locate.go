// Package locate finds packages and modules. It reads go.mod files itself,
// and runs the go command, in the user's own environment, only to resolve an
// import path.
package locate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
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
	if strings.HasSuffix(arg, "...") {
		return Package{}, fmt.Errorf("%s: patterns are not supported; name each clientset's package or directory", arg)
	}
	info, err := os.Stat(arg)
	switch {
	case err == nil && info.IsDir():
		return inDirectory(arg)
	case err == nil:
		return Package{}, fmt.Errorf("%s: is a file; name its directory, %s", arg, filepath.Dir(arg))
	case filepath.IsAbs(arg) || build.IsLocalImport(filepath.ToSlash(arg)):
		return Package{}, fmt.Errorf("%s: %w; correct the path, or run client-gen first", arg, problem.Cause(err))
	}
	return Package{}.list(ctx, strings.TrimRight(filepath.ToSlash(arg), "/"))
}

// Import finds a package that p imports.
func (p Package) Import(ctx context.Context, importPath string) (Package, error) {
	if rel, below := strings.CutPrefix(importPath, p.ImportPath+"/"); below && filepath.IsLocal(rel) {
		if dir, err := filepath.EvalSymlinks(filepath.Join(p.Dir, rel)); err == nil {
			return Package{ImportPath: importPath, Dir: dir, workDir: p.workDir}, nil
		}
	}
	return p.list(ctx, importPath)
}

// Canonical makes path absolute and resolves the links in as much of it as exists.
func Canonical(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		path = filepath.Clean(path)
		parent, err := Canonical(filepath.Dir(path))
		return filepath.Join(parent, filepath.Base(path)), err
	}
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	// A leading ".." means the parent of the real working directory, not of $PWD.
	wd, err := os.Getwd()
	if err == nil {
		wd, err = filepath.EvalSymlinks(wd)
	}
	return filepath.Join(wd, resolved), err
}

func inDirectory(arg string) (Package, error) {
	dir, err := Canonical(arg)
	if err != nil {
		return Package{}, fmt.Errorf("%s: %w; correct the path", arg, problem.Cause(err))
	}
	if root := vendorRoot(dir); root != "" {
		return Package{ImportPath: relativeImport(root, dir), Dir: dir, workDir: filepath.Dir(root)}, nil
	}
	mod, err := enclosingModule(dir)
	if err != nil {
		return Package{}, err
	}
	if mod == nil {
		return Package{}, problem.In(dir, "is in no Go module; run \"go mod init\" in the project's root")
	}
	pkg := Package{ImportPath: mod.Module.Mod.Path, Dir: dir}
	if dir != mod.dir {
		pkg.ImportPath += "/" + relativeImport(mod.dir, dir)
	}
	if !hasVersionedElement(dir) {
		pkg.workDir = mod.dir
	}
	return pkg, nil
}

func relativeImport(root, dir string) string {
	return filepath.ToSlash(strings.TrimLeft(strings.TrimPrefix(dir, root), string(filepath.Separator)))
}

func (p Package) list(ctx context.Context, importPath string) (Package, error) {
	if err := module.CheckImportPath(importPath); err != nil {
		return Package{}, fmt.Errorf("%s: is neither a directory nor an import path: %w; correct it", importPath, errors.Unwrap(err))
	}
	out, err := goCommand(ctx, p.workDir, "list", "-e", "-find", "-json=ImportPath,Dir,Error", "--", importPath)
	if err != nil {
		return Package{}, fmt.Errorf("%s: cannot be looked up: %w", importPath, err)
	}
	var listed struct {
		ImportPath, Dir string
		Error           struct{ Err string }
	}
	if err := json.NewDecoder(bytes.NewReader(out)).Decode(&listed); err != nil || listed.ImportPath != importPath {
		return Package{}, fmt.Errorf("%s: is not one package; name a clientset's package or directory", importPath)
	}
	// An error beside a directory is about its files, which may be ours to mend.
	if listed.Dir == "" {
		return Package{}, fmt.Errorf("%s: no such directory or package; correct the name, run client-gen first, or add its module (go list says: %s)",
			importPath, strings.Join(strings.Fields(listed.Error.Err), " "))
	}
	dir, err := Canonical(listed.Dir)
	return Package{ImportPath: importPath, Dir: dir, workDir: p.workDir}, err
}

func goCommand(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case errors.As(err, &exit):
		return nil, fmt.Errorf("go %s failed: %s", args[0], bytes.TrimSpace(exit.Stderr))
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("the go command is not in PATH; install Go, or name the clientset by its directory")
	}
	return out, err
}
