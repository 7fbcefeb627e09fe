package locate

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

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
	wd, err := problem.WorkingDir()
	return filepath.Join(wd, resolved), err
}

// Directories lists root, if it exists, and the directories below it in which
// the go command would look for packages.
func Directories(root string) (dirs []string, err error) {
	err = filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(dir); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return problem.In(dir, "cannot be read: %w; check its permissions", problem.Cause(err))
		case !entry.IsDir():
		case dir != root && (name == "testdata" || name == "vendor" || name[0] == '.' || name[0] == '_'):
			return fs.SkipDir
		default:
			dirs = append(dirs, dir)
		}
		return nil
	})
	return dirs, err
}

// Enclosing returns the nearest of dir and its parents that has the named entry, or "".
func Enclosing(dir, name string) string {
	for !Exists(filepath.Join(dir, name)) {
		if filepath.Dir(dir) == dir {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// IsWithin reports whether path is dir, or below it.
func IsWithin(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Exists reports whether path leads to a file or a directory.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ManagedPlace names the place that dir is in, if it is one whose content the
// go command manages. Otherwise it returns "".
func ManagedPlace(dir string) string {
	if filepath.Base(Enclosing(dir, "modules.txt")) == "vendor" {
		return "a vendor directory"
	}
	if strings.Contains(dir, "@v") { // Every module in the cache has its version in its path.
		// If the go command fails here, go list does too, and says why.
		out, _ := exec.Command("go", "env", "GOMODCACHE").Output()
		if cache, err := filepath.EvalSymlinks(strings.TrimSpace(string(out))); err == nil && IsWithin(cache, dir) {
			return "the module cache"
		}
	}
	return ""
}
