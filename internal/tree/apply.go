package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
)

const maxRestagings = 10

// Apply makes the changes. All new content is first staged beside its
// destination, so that a full disk or a directory that cannot be written stops
// the run before any file changes. Each file is then renamed into place, so
// that a killed run leaves it old or new.
func Apply(changes []Change) error {
	staged := map[string]string{}
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp) // If this fails too, the next run removes it.
		}
	}()
	for _, change := range changes {
		if change.New == nil {
			continue
		}
		var err error
		if staged[change.Path], err = stage(change); err != nil {
			return unwritable(change.Path, "written", err)
		}
	}
	for _, change := range changes {
		if change.New == nil {
			continue
		}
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

// stage writes the new content under a name that the go command ignores.
func stage(change Change) (string, error) {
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

// RemoveEmpty removes dir if it is empty, and then each parent that this
// empties, up to but not including root.
func RemoveEmpty(root, dir string) {
	for strings.HasPrefix(dir, root+string(filepath.Separator)) && os.Remove(dir) == nil {
		dir = filepath.Dir(dir)
	}
}

func unwritable(path, verb string, err error) error {
	return problem.In(path, "cannot be %s: %w; make sure that its directory is writable and has room, and run retry-gen again",
		verb, problem.Cause(err))
}
