// Package source reads the Go files of a directory, and works out which of them
// are retry-gen's. Every later step relies on this one reading.
package source

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
)

// MaxSize is the size of the largest Go file that is read or written.
const MaxSize = 16 << 20

// A File is a file as it was when its directory was read.
type File struct {
	Path    string
	Content []byte
	// IsOutput reports whether the file is retry-gen's to replace or remove. That goes
	// by its name alone, but for a stub, whose name a user's expansion has too.
	IsOutput bool
	// IsLink reports whether Path is a symbolic link.
	IsLink bool
}

// A Dir holds the files that the go command would build, in the order of their names.
type Dir struct {
	Path  string
	Files []*File

	byLowerName map[string]*File
}

// File returns the file of that name, or nil. Case does not count, because it
// does not on some file systems, nor to the go command.
func (d *Dir) File(name string) *File {
	return d.byLowerName[strings.ToLower(name)]
}

// ReadDir reads the files in a directory, which need not exist.
func ReadDir(path string) (*Dir, error) {
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem.In(path, "cannot be read: %w; check that it is a directory, and its permissions", problem.Cause(err))
	}
	dir := &Dir{Path: path, byLowerName: map[string]*File{}}
	var errs []error
	for _, entry := range entries {
		name := entry.Name()
		if !hasOwnName(name) && (!isGoFile(name) || entry.IsDir()) {
			continue
		}
		file := &File{Path: filepath.Join(path, name), IsLink: entry.Type() == fs.ModeSymlink}
		switch file.Content, err = read(file.Path); {
		case err == nil:
			file.IsOutput = hasOwnName(name) || hasStubName(name) && slices.Contains(header.Comments(file.Content), header.Marker)
			dir.Files = append(dir.Files, file)
			dir.byLowerName[strings.ToLower(name)] = file
		case errors.Is(err, fs.ErrNotExist) && !file.IsLink:
			// Another run has just renamed or removed it.
		default:
			errs = append(errs, err)
		}
	}
	return dir, errors.Join(errs...)
}

func read(path string) ([]byte, error) {
	var content []byte
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		return nil, problem.In(path, "is not a regular file; move it away")
	case info.Size() > MaxSize:
		return nil, problem.In(path, "is larger than the limit of 16 MiB for a source file; split it, or move it out of the package")
	default:
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, problem.In(path, "cannot be read: %w; check its permissions, or where it links to", problem.Cause(err))
	}
	return content, nil
}

// UnixLines undoes what a Windows checkout does to a file: CRLF and a byte order mark.
func UnixLines(content []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}
