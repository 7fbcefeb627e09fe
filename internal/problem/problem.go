// Package problem words retry-gen's errors: position, subject, problem, remedy.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"os"
	"path/filepath"
)

// At returns an error that starts with pos, whose file is spelled as by [Path].
func At(pos token.Position, format string, args ...any) error {
	pos.Filename = Path(pos.Filename)
	return fmt.Errorf("%s: %w", pos, fmt.Errorf(format, args...))
}

// In returns an error about a whole file or directory.
func In(path, format string, args ...any) error {
	return At(token.Position{Filename: path}, format, args...)
}

// Cause strips the operation and the path from an error of package os, for
// messages that already name both.
func Cause(err error) error {
	return cmp.Or(errors.Unwrap(err), err)
}

// Path shortens a path below the working directory to a relative one.
func Path(path string) string {
	wd, _ := WorkingDir() // Without it, path stays as it is.
	if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// WorkingDir returns the real working directory, whose parent is "..", and not $PWD.
func WorkingDir() (string, error) {
	wd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(wd)
}
