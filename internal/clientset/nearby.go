package clientset

import (
	"bytes"
	"errors"
	"path/filepath"

	"github.com/retry-gen/retry-gen/internal/locate"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// TypedDir is the directory of a clientset that holds its groups.
const TypedDir = "typed"

// ErrNotAClientset is wrapped by the error of [Read] for some other package.
var ErrNotAClientset = errors.New("is not a clientset")

// HasTypedDir reports whether dir is laid out like a clientset.
func HasTypedDir(dir string) bool {
	return locate.IsDir(filepath.Join(dir, TypedDir))
}

func notAClientset(pkg *syntax.Package) error {
	cause := "it has no type Interface with a getter for each API group"
	if pkg.Name == "" {
		cause = "it has no Go files"
	}
	remedy := "name the package in which client-gen wrote clientset.go"
	if ours := pkg.Source.File(source.MethodsFile); ours != nil && bytes.Contains(ours.Content, []byte("\ntype Clientset struct")) {
		cause, remedy = "it holds a wrapper", "name it as --output-dir "+problem.Path(pkg.Dir)
	} else if pkg.Name == "" && HasTypedDir(pkg.Dir) {
		remedy = "run client-gen first"
	} else if dir := nearbyClientset(pkg.Dir); dir != "" {
		remedy = "did you mean " + problem.Path(dir) + "?"
	}
	return problem.In(pkg.Dir, "%w: %s; %s", ErrNotAClientset, cause, remedy)
}

// nearbyClientset looks for what was meant by a directory inside a clientset, or above one.
func nearbyClientset(dir string) string {
	for parent := range locate.Ancestors(filepath.Dir(dir)) {
		if HasTypedDir(parent) {
			return parent
		}
	}
	for below, err := range locate.Directories(dir) {
		if err == nil && below != dir && HasTypedDir(below) {
			return below
		}
	}
	return ""
}
