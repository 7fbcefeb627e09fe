package locate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/retry-gen/retry-gen/internal/problem"
)

const (
	runtimeModule = "github.com/retry-gen/retry-gen"
	// RuntimePackage is the package that generated code calls.
	RuntimePackage = runtimeModule + "/kretry"
)

type goModule struct {
	*modfile.File
	dir string
}

// Ancestors yields dir and each of its parents.
func Ancestors(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for current := dir; yield(current) && filepath.Dir(current) != current; {
			current = filepath.Dir(current)
		}
	}
}

// enclosingModule returns nil if dir is in no module.
func enclosingModule(dir string) (*goModule, error) {
	for dir := range Ancestors(dir) {
		path := filepath.Join(dir, "go.mod")
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, problem.In(path, "cannot be read: %w; check its permissions", problem.Cause(err))
		}
		// The lax parser passes over directives that are newer than it is.
		file, err := modfile.ParseLax(problem.Path(path), content, nil)
		if err != nil {
			return nil, fmt.Errorf("%w; correct go.mod", err)
		}
		if file.Module == nil {
			return nil, problem.In(path, "has no module line; add one")
		}
		return &goModule{File: file, dir: dir}, nil
	}
	return nil, nil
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

// hasVersionedElement is a cheap test that all of the module cache passes.
func hasVersionedElement(dir string) bool {
	for dir := range Ancestors(dir) {
		if _, version, ok := strings.Cut(filepath.Base(dir), "@"); ok && semver.IsValid(strings.ReplaceAll(version, "!", "")) {
			return true
		}
	}
	return false
}

// ManagedPlace names the place that dir is in, if it is one whose content the
// go command manages. Otherwise it returns "".
func ManagedPlace(ctx context.Context, dir string) (string, error) {
	if vendorRoot(dir) != "" {
		return "a vendor directory", nil
	}
	if !hasVersionedElement(dir) {
		return "", nil
	}
	out, err := goCommand(ctx, "", "env", "GOMODCACHE")
	if err != nil {
		return "", err
	}
	cache, err := Canonical(strings.TrimSpace(string(out)))
	if err != nil || !slices.Contains(slices.Collect(Ancestors(dir)), cache) {
		return "", err
	}
	return "the module cache", nil
}

// RuntimeAdvice returns a problem, with the command that cures it, if code in
// dir could not import the runtime. That must not stop a run: "go mod vendor"
// copies the runtime only once generated code imports it.
func RuntimeAdvice(ctx context.Context, dir string) error {
	mod, err := enclosingModule(dir)
	if mod == nil {
		return err
	}
	if mod.Module.Mod.Path == runtimeModule {
		return nil
	}
	goMod := filepath.Join(mod.dir, "go.mod")
	if !slices.ContainsFunc(mod.Require, func(r *modfile.Require) bool { return r.Mod.Path == runtimeModule }) {
		// A workspace may provide it all the same.
		out, err := goCommand(ctx, mod.dir, "list", "-m", "-f", "{{.Path}}", runtimeModule)
		if err == nil && strings.TrimSpace(string(out)) == runtimeModule {
			return nil
		}
		return problem.In(goMod, "the generated code needs the runtime, which this module does not require; run \"go get %s\" there", RuntimePackage)
	}
	vendor := filepath.Join(mod.dir, "vendor")
	if vendorRoot(vendor) == vendor && !exists(filepath.Join(vendor, RuntimePackage)) {
		return problem.In(vendor, "the generated code needs the runtime, which is not vendored yet; run \"go mod tidy && go mod vendor\"")
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
