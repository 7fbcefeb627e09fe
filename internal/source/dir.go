// Package source reads the Go files of a directory, and works out which of them
// are retry-gen's. Every later step relies on this one reading.
package source

import (
	"bytes"
	"errors"
	"go/build/constraint"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
)

// MaxSize is the size of the largest Go file that is read or written.
const MaxSize = 16 << 20

// A Class says what a run may do with a file.
type Class int

const (
	// Code is client-gen's or a person's, and is parsed.
	Code Class = iota
	// Ignored is left out of the package by the build tag "ignore", like a go:generate script.
	Ignored
	// Output is retry-gen's to replace or remove. It has the marker, or it has one
	// of retry-gen's names and is blank, or a killed run left it staged.
	Output
	// OnlyComments has one of retry-gen's names, but no marker and no code. It may
	// be output that was cut off above the marker.
	OnlyComments
)

// A File is a file as it was when its directory was read.
type File struct {
	Path    string
	Content []byte
	Class   Class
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

// ReadDir reads and classifies the files in a directory, which need not exist.
func ReadDir(path string) (*Dir, error) {
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem.In(path, "cannot be read: %w; check that it is a directory, and its permissions", problem.Cause(err))
	}
	dir := &Dir{Path: path, byLowerName: map[string]*File{}}
	var errs []error
	for _, entry := range entries {
		name := entry.Name()
		if !isStaged(name) && !isGoFile(name) || entry.IsDir() && !hasOutputName(name) {
			continue
		}
		file := &File{Path: filepath.Join(path, name), IsLink: entry.Type() == fs.ModeSymlink}
		switch file.Content, err = read(file.Path); {
		case err == nil:
			file.Class = classify(name, file.Content)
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

func classify(name string, content []byte) Class {
	switch {
	case isStaged(name), header.IsMarked(content, header.Marker), hasOutputName(name) && IsBlank(content):
		return Output
	case hasOutputName(name) && header.IsAllComment(content):
		return OnlyComments
	}
	for line := range header.Comments(content) {
		if expr, err := constraint.Parse(line); err == nil && constraint.IsGoBuild(line) && needsIgnore(expr) {
			return Ignored
		}
	}
	return Code
}

func needsIgnore(expr constraint.Expr) bool {
	switch expr := expr.(type) {
	case *constraint.TagExpr:
		return expr.Tag == "ignore"
	case *constraint.AndExpr:
		return needsIgnore(expr.X) || needsIgnore(expr.Y)
	case *constraint.OrExpr:
		return needsIgnore(expr.X) && needsIgnore(expr.Y)
	}
	return false
}

// IsBlank reports whether content is empty, but for space or the zeros that a
// crash leaves.
func IsBlank(content []byte) bool {
	return len(bytes.Trim(content, " \t\r\n\x00\ufeff")) == 0
}

// UnixLines undoes what a Windows checkout does to a file: CRLF and a byte order mark.
func UnixLines(content []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}
