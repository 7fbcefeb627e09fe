package tree

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/retry-gen/retry-gen/internal/header"
)

// The names of the files that retry-gen writes.
const (
	// MethodsFile holds a package's generated methods. A wrapper also has a
	// file for each group, named by [GroupFile].
	MethodsFile = generatedPrefix + "retry.go"
	// StubSuffix follows a kind's name, in lower case, in its stub's name.
	StubSuffix = "_expansion.go"
	// ExpansionsFile is client-gen's, and is edited rather than written.
	ExpansionsFile = "generated" + StubSuffix

	generatedPrefix = "zz_generated."
	stagedPattern   = ".retry-gen-*.tmp"
)

var stagedName = regexp.MustCompile(`^\.retry-gen-\d+\.tmp$`)

// GroupFile names a wrapper's file for a group such as "apps/v1". The group
// sits between dots, where the go command sees no _test or _linux suffix.
func GroupFile(group string) string {
	return generatedPrefix + strings.ReplaceAll(group, "/", ".") + ".retry.go"
}

// IsGoFile reports whether the go command would build a file of this name
// into a package.
func IsGoFile(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") &&
		!strings.HasPrefix(name, ".") && !strings.HasPrefix(name, "_")
}

// IsOurs reports whether a Go file is retry-gen's to replace or remove: it has
// the header, or it has one of our names and nothing in it.
func IsOurs(path string, content []byte) bool {
	return header.IsMarked(content, header.Marker) || hasOurName(path) && IsBlank(content)
}

// IsFragment reports whether a file may be one of ours that was cut off before
// its header ended. It is not worth parsing, and [Plan.Generate] replaces it
// only if all of it is written again.
func IsFragment(path string, content []byte) bool {
	return hasOurName(path) && header.IsAllComment(content)
}

// IsBlank reports whether content is empty, but for space or the zeros that a
// crash leaves.
func IsBlank(content []byte) bool {
	return len(bytes.Trim(content, " \t\r\n\x00\ufeff")) == 0
}

func hasOurName(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, generatedPrefix) && strings.HasSuffix(name, ".retry.go") || hasStubName(path)
}

func hasStubName(path string) bool {
	return strings.HasSuffix(path, StubSuffix) && filepath.Base(path) != ExpansionsFile
}

// isExtendedStub reports whether a stub has been given methods or functions,
// which retry-gen never writes there. client-gen's users expect to add theirs
// to a file of that name, and may well overlook its header.
func isExtendedStub(path string, content []byte) bool {
	if !hasStubName(path) {
		return false
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", content, parser.SkipObjectResolution)
	if err != nil {
		return false
	}
	for node := range ast.Preorder(file) {
		if _, ok := node.(*ast.FuncType); ok {
			return true
		}
	}
	return false
}

// IsStaged reports whether name is that of a file which a killed run left
// behind before it could rename it.
func IsStaged(name string) bool {
	return strings.HasPrefix(name, ".") && stagedName.MatchString(name)
}

// Ours lists retry-gen's files in dir, which need not exist.
func Ours(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, unreadable(dir, err)
	}
	var ours []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir():
		case IsStaged(entry.Name()):
			ours = append(ours, path)
		case IsGoFile(entry.Name()):
			content, err := ReadSource(path)
			if err != nil {
				return nil, err
			}
			if IsOurs(path, content) {
				ours = append(ours, path)
			}
		}
	}
	return ours, nil
}
