// Package source reads the Go files of a directory, works out which of them are
// retry-gen's, and holds what a run makes of each until it is written.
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

// A File is a file before and after a run.
type File struct {
	Path string
	// Old is the content that was read, and New what the run leaves. Nil means no file.
	// New starts as Old, but as nil for output, which stays only if it is generated again.
	Old, New []byte
	// IsOutput reports whether the file is retry-gen's to replace or remove. That goes
	// by its name alone, but for a stub, whose name a user's expansion has too.
	IsOutput bool
	// ByClientGen marks client-gen's files, and IsEdited a hand-written one that the run changes.
	ByClientGen, IsEdited bool

	isLink bool
}

// A Dir holds the files that the go command would build.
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

// Open is like File, but adds a missing file as output.
func (d *Dir) Open(name string) *File {
	if d.File(name) == nil {
		d.add(&File{Path: filepath.Join(d.Path, name), IsOutput: true})
	}
	return d.File(name)
}

func (d *Dir) add(file *File) {
	d.Files = append(d.Files, file)
	d.byLowerName[strings.ToLower(filepath.Base(file.Path))] = file
}

// HasOutput reports whether any of the files is retry-gen's.
func (d *Dir) HasOutput() bool {
	return slices.ContainsFunc(d.Files, func(file *File) bool { return file.IsOutput })
}

// Changes returns the files that must be written or removed, or what that would lose. A file
// that differs only as a Windows checkout would is left as it is. next is the run's header.
func (d *Dir) Changes(next header.Header) (changes []*File, _ error) {
	var errs []error
	for _, file := range d.Files {
		if file.Old != nil && file.New != nil && bytes.Equal(UnixLines(file.Old), UnixLines(file.New)) {
			continue
		}
		if file.isLink && file.New != nil {
			errs = append(errs, problem.In(file.Path, "is a symbolic link, which writing would replace; put a plain file there"))
		}
		changes, errs = append(changes, file), append(errs, d.checkStub(file, next))
	}
	return changes, errors.Join(errs...)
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
		file := &File{Path: filepath.Join(path, name), isLink: entry.Type() == fs.ModeSymlink}
		switch file.Old, err = read(file.Path); {
		case err == nil:
			comments := header.Comments(file.Old)
			file.ByClientGen = slices.Contains(comments, header.ClientGenMarker)
			file.IsOutput = hasOwnName(name) || hasStubName(name) && slices.Contains(comments, header.Marker)
			if !file.IsOutput {
				file.New = file.Old
			}
			dir.add(file)
		case errors.Is(err, fs.ErrNotExist) && !file.isLink:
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
