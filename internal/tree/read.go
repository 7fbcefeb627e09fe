// Package tree reads source files, and plans, shows and makes changes to them.
// It is the only package that writes, and so the one that guarantees that
// nothing of the user's is lost.
package tree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/retry-gen/retry-gen/internal/problem"
)

// MaxSourceSize is the size of the largest Go file that is read or written.
const MaxSourceSize = 16 << 20

// ReadSource returns the content of a Go file. The error for a missing file
// matches [fs.ErrNotExist].
func ReadSource(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.Mode().IsRegular() {
		return nil, problem.In(path, "is not a regular file; move it away")
	}
	if info.Size() > MaxSourceSize {
		return nil, problem.In(path, "is larger than the limit of 16 MiB for a source file; split it, or move it out of the package")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close() //nolint:errcheck // Only read.
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, MaxSourceSize)); err != nil {
		return nil, unreadable(path, err)
	}
	return content.Bytes(), nil
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return problem.In(path, "cannot be read: %w; if it is a dangling link, remove it", problem.Cause(err))
	}
	return problem.In(path, "cannot be read: %w; check its permissions", problem.Cause(err))
}
