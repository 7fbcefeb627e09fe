// Package tree shows and makes changes to files. It is the only package that writes.
package tree

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

const maxRestagings = 10

// Apply writes or removes each file. It first stages all new content, so that a full disk or a
// read-only directory stops it before any file changes. If it is killed, each is old or new.
func Apply(changes []*source.File) error {
	staged := map[*source.File]string{}
	for _, file := range changes {
		staged[file] = filepath.Join(filepath.Dir(file.Path), source.StagedFile())
		defer os.Remove(staged[file]) //nolint:errcheck // It has been renamed, or else the next run removes it.
		if err := stage(file, staged[file]); err != nil {
			return unchangeable(file, err)
		}
	}
	for _, file := range changes {
		err := commit(file, staged[file])
		// Another run may take a staged file for that of a killed run, and remove it.
		for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < maxRestagings; tries++ {
			if err = stage(file, staged[file]); err == nil {
				err = commit(file, staged[file])
			}
		}
		if err != nil {
			return unchangeable(file, err)
		}
	}
	return nil
}

func stage(file *source.File, staged string) error {
	if file.New == nil {
		return nil
	}
	// os.CreateTemp would ignore the umask, and leave the file private.
	err := cmp.Or(os.MkdirAll(filepath.Dir(staged), 0o777), os.WriteFile(staged, file.New, 0o666))
	if old, statErr := os.Stat(file.Path); err == nil && statErr == nil {
		if err = os.Chmod(staged, old.Mode().Perm()); errors.Is(err, fs.ErrNotExist) {
			return nil // commit finds that out too, and has it staged again.
		}
	}
	return err
}

func commit(file *source.File, staged string) error {
	if file.New != nil {
		return os.Rename(staged, file.Path)
	}
	if err := os.Remove(file.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil // Another run was quicker.
}

func unchangeable(file *source.File, err error) error {
	return problem.In(file.Path, "cannot be changed: %w; make sure that its directory is writable and has room, and run retry-gen again", problem.Cause(err))
}
