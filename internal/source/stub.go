package source

import (
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/templates"
)

var packageClause = regexp.MustCompile(`^package [\pL\pN_]+$`)

// checkStub returns an error if f has a stub's name and the marker, but holds what
// retry-gen did not write. next is the header that this run writes.
func (d *Dir) checkStub(f *File, next header.Header) error {
	kind, isStub := strings.CutSuffix(filepath.Base(f.Path), stubSuffix)
	if !isStub || !f.IsOutput || f.Old == nil {
		return nil
	}
	text := string(UnixLines(f.Old))

	// The methods file shows which header retry-gen wrote. A stub that lacks a line of that
	// header is from a run with another one, perhaps on another branch.
	head, _, _ := strings.Cut(text, header.Marker)
	if methods := d.File(MethodsFile); methods != nil {
		written, _, marked := strings.Cut(string(UnixLines(methods.Old)), header.Marker)
		if marked && !slices.ContainsFunc(strings.Split(written, "\n"), func(line string) bool { return !strings.Contains(head, line) }) {
			head = written
		}
	}
	stub, _ := templates.FS.ReadFile("stub.tmpl") // It is embedded.
	known := strings.Split(head+string(next.Above(header.Marker))+strings.ReplaceAll(string(stub), "{{.}}", kind), "\n")
	for i, line := range strings.Split(text, "\n") {
		// The file's name has the kind's in lower case.
		if !slices.ContainsFunc(known, func(ours string) bool { return strings.EqualFold(ours, line) }) && !packageClause.MatchString(line) {
			return problem.At(token.Position{Filename: f.Path, Line: i + 1}, "retry-gen did not write this line, and this run would lose it; "+
				`delete its "Code generated" line to make the file yours`)
		}
	}
	return nil
}
