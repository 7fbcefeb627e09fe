// Package tree shows and makes changes to files. It is the only package that writes.
package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

const maxRestagings = 10

// Apply writes the files that have new content, and then removes the others.
func Apply(changes []*source.File) error {
	if err := write(slices.DeleteFunc(slices.Clone(changes), func(file *source.File) bool { return file.New == nil })); err != nil {
		return err
	}
	for _, change := range changes {
		if change.New != nil {
			continue
		}
		if err := os.Remove(change.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return unwritable(change.Path, "removed", err)
		}
	}
	return nil
}

// write first stages all new content beside its destination, so that a full disk
// or a directory that cannot be written stops the run before any file changes. Each
// file is then renamed into place, so that a killed run leaves it old or new.
func write(changes []*source.File) error {
	staged := map[string]string{}
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp) // If this fails too, the next run removes it.
		}
	}()
	for _, change := range changes {
		var err error
		if staged[change.Path], err = stage(change); err != nil {
			return unwritable(change.Path, "written", err)
		}
	}
	for _, change := range changes {
		err := os.Rename(staged[change.Path], change.Path)
		// Another run may take a staged file for that of a killed run, and remove it.
		for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < maxRestagings; tries++ {
			if staged[change.Path], err = stage(change); err == nil {
				err = os.Rename(staged[change.Path], change.Path)
			}
		}
		if err != nil {
			return unwritable(change.Path, "replaced", err)
		}
		delete(staged, change.Path)
	}
	return nil
}

// stage writes the new content under a name that the go command ignores.
func stage(change *source.File) (string, error) {
	dir := filepath.Dir(change.Path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	// os.CreateTemp would ignore the umask, and leave the file private.
	temp := filepath.Join(dir, source.StagedFile())
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	_, err = file.Write(change.New)
	if old, statErr := os.Stat(change.Path); err == nil && statErr == nil {
		err = file.Chmod(old.Mode().Perm())
	}
	return temp, errors.Join(err, file.Close())
}

func unwritable(path, verb string, err error) error {
	return problem.In(path, "cannot be %s: %w; make sure that its directory is writable and has room, and run retry-gen again",
		verb, problem.Cause(err))
}
