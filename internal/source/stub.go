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

var (
	packageClause = regexp.MustCompile(`^package [\pL\pN_]+$`)
	year          = regexp.MustCompile(`\b\d{4}\b`)
)

// checkStub returns an error if f has a stub's name and the marker, but holds what
// retry-gen did not write. next is the header that this run writes.
func (d *Dir) checkStub(f *File, next header.Header) error {
	kind, isStub := strings.CutSuffix(filepath.Base(f.Path), stubSuffix)
	if !isStub || !f.IsOutput || f.Old == nil {
		return nil
	}
	// The methods file shows which header an earlier run wrote.
	var written string
	if methods := d.File(MethodsFile); methods != nil {
		written, _, _ = strings.Cut(string(methods.Old), header.Marker)
	}
	stub, _ := templates.FS.ReadFile("stub.tmpl") // It is embedded.
	known := comparableLines(written + string(next.Above(header.Marker)) + strings.ReplaceAll(string(stub), "{{.}}", kind))
	for i, line := range comparableLines(string(f.Old)) {
		if !slices.Contains(known, line) && !packageClause.MatchString(line) {
			return problem.At(token.Position{Filename: f.Path, Line: i + 1}, "retry-gen does not write this line, and this run would lose it; "+
				`delete the file, or its "Code generated" line to make it yours`)
		}
	}
	return nil
}

// comparableLines ignores a header's year, and case, since a stub's name has its kind's in lower case.
func comparableLines(text string) []string {
	return strings.Split(strings.ToLower(year.ReplaceAllString(string(UnixLines([]byte(text))), "YEAR")), "\n")
}
