// Package tree shows and makes changes to files. It is the only package that writes.
package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

const maxRestagings = 10

// Apply writes or removes each file. If it fails or is killed, each is either old or new.
func Apply(changes []*source.File) error {
	for _, file := range changes {
		err := change(file)
		// Another run may take a staged file for that of a killed run, and remove it.
		for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < maxRestagings; tries++ {
			err = change(file)
		}
		if err != nil {
			return problem.In(file.Path, "cannot be changed: %w; make sure that its directory is writable and has room, and run retry-gen again",
				problem.Cause(err))
		}
	}
	return nil
}

func change(file *source.File) error {
	if file.New == nil {
		if err := os.Remove(file.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil // Another run was quicker.
	}
	dir := filepath.Dir(file.Path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	// os.CreateTemp would ignore the umask, and leave the file private.
	staged := filepath.Join(dir, source.StagedFile())
	defer os.Remove(staged) //nolint:errcheck // It has been renamed, or else the next run removes it.
	err := os.WriteFile(staged, file.New, 0o666)
	if old, statErr := os.Stat(file.Path); err == nil && statErr == nil {
		err = os.Chmod(staged, old.Mode().Perm())
	}
	if err != nil {
		return err
	}
	return os.Rename(staged, file.Path)
}
