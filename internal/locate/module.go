package locate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/retry-gen/retry-gen/internal/problem"
)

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

// Ancestors yields dir and each of its parents.
func Ancestors(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for current := dir; yield(current) && filepath.Dir(current) != current; {
			current = filepath.Dir(current)
		}
	}
}

// ModuleRoot returns the directory of the module that dir is in, or "".
func ModuleRoot(dir string) string {
	for dir := range Ancestors(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	return ""
}

// ModulePath returns the path of the module in root.
func ModulePath(root string) (string, error) {
	goMod := filepath.Join(root, "go.mod")
	content, err := os.ReadFile(goMod)
	if err != nil {
		return "", problem.In(goMod, "cannot be read: %w; check its permissions", problem.Cause(err))
	}
	if path := modfile.ModulePath(content); path != "" {
		return path, nil
	}
	return "", problem.In(goMod, "has no module line; add one")
}

// vendorRoot returns the vendor directory that dir is in, or "".
func vendorRoot(dir string) string {
	for dir := range Ancestors(dir) {
		if filepath.Base(dir) == "vendor" && exists(filepath.Join(dir, "modules.txt")) {
			return dir
		}
	}
	return ""
}

// ManagedPlace names the place that dir is in, if it is one whose content the
// go command manages. Otherwise it returns "".
func ManagedPlace(ctx context.Context, dir string) (string, error) {
	if vendorRoot(dir) != "" {
		return "a vendor directory", nil
	}
	if !strings.Contains(dir, "@v") { // Every module in the cache has its version in its path.
		return "", nil
	}
	out, err := goCommand(ctx, "", nil, "env", "GOMODCACHE")
	if err != nil {
		return "", err
	}
	cache, err := Canonical(strings.TrimSpace(string(out)))
	if err != nil || !slices.Contains(slices.Collect(Ancestors(dir)), cache) {
		return "", err
	}
	return "the module cache", nil
}

// IsDir reports whether path is a directory, or a link to one.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

type listedPackage struct {
	ImportPath, Dir string
	Error           struct{ Err string }
}

// goList runs "go list -e" with a -json flag among args, and decodes what it prints.
func goList[T any](ctx context.Context, dir string, env []string, args ...string) ([]T, error) {
	out, err := goCommand(ctx, dir, env, append([]string{"list", "-e"}, args...)...)
	var listed []T
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var next T
		err = decoder.Decode(&next)
		listed = append(listed, next)
	}
	return listed, err
}

func goCommand(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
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
