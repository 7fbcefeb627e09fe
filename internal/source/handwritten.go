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

// Output is examined line by line, and not parsed, so that a syntax error or a
// merge conflict hides nothing.
var (
	conflictMarker = regexp.MustCompile(`^(<{7}|\|{7}|={7}|>{7})( |$)`)
	packageClause  = regexp.MustCompile(`^package [\pL\pN_]*$`)
	expansionName  = regexp.MustCompile(`(?m)^(?://|type) (\S+)Expansion `)
	declaration    = regexp.MustCompile(`^(func|type|var|const)\b`)

	// generatedDeclaration matches the start of each declaration that any release
	// of retry-gen writes outside a stub.
	generatedDeclaration = regexp.MustCompile(strings.ReplaceAll(`^(`+strings.Join([]string{
		`const _ = NAME\.SupportsGenerated`,
		`var retryDefaults = \[\]NAME\.Option\{`,
		`type NAME(RetryExpansion|Interface) interface`,
		`type (Clientset|NAMEClient|NAMEWriter) struct`,
		`type NAME struct \{\n\tNAME\.NAMEInterface\n`,
		`func (New\(cs |NewNAMEWriter[(\[]|defaultsOfNAME\(client )`,
		`func \(c \*NAME\) (retryBinding\(\)|(CreateOr)?Update(NAME)?WithRetry\()`,
		`func \(c \*Clientset\) NAME\(\) \*NAMEClient \{`,
		`func \(c \*NAMEClient\) NAME\((namespace string)?\) NAMEInterface \{`,
		`func \(w \*NAMEWriter\) (Get|Update|UpdateStatus|SetStatus|CreateOrUpdate)\(`,
	}, "|")+`)`, "NAME", `[^\s().\[]+`))
)

// CheckNothingHandWritten returns an error if a person has added to the file,
// which is Output, and left the marker in.
func (f *File) CheckNothingHandWritten() error {
	name := filepath.Base(f.Path)
	head, body, marked := strings.Cut(string(UnixLines(f.Content)), header.Marker)
	if !marked || isStaged(name) {
		return nil
	}
	at := func(rest string) token.Position {
		return token.Position{Filename: f.Path, Line: 1 + strings.Count(head, "\n") + strings.Count(body[:len(body)-len(rest)], "\n")}
	}
	// Some scripts rename generated files, so content counts as well as name.
	if hasGeneratedName(name) || !hasStubName(name) && (strings.Contains(body, ".SupportsGenerated") || strings.Contains(body, ") retryBinding() ")) {
		if rest := findLine(body, isForeignDeclaration); rest != "" {
			return problem.At(at(rest), "retry-gen did not write this declaration, and this run would lose it; move it to a file of your own")
		}
		return nil
	}

	const remedy = `delete its "Code generated" line to make the file yours`
	kind := ""
	if match := expansionName.FindStringSubmatch(body); match != nil {
		kind = match[1]
	}
	if rest := findLine(body, isForeignToStub(head, kind)); rest != "" {
		return problem.At(at(rest), "retry-gen did not write this line, and this run would lose it; "+remedy)
	}
	if !hasStubName(name) && !strings.Contains(body, "}") {
		return problem.In(f.Path, "retry-gen did not write this file, and this run would remove it; "+remedy)
	}
	return nil
}

// findLine returns the end of text that starts at the first line for which
// matches is true, or "". matches gets the line, trimmed, and that end.
func findLine(text string, matches func(line, rest string) bool) string {
	rest := text
	for line := range strings.Lines(text) {
		if matches(strings.Trim(line, " \t\r\n\x00"), rest) {
			return rest
		}
		rest = rest[len(line):]
	}
	return ""
}

func isForeignDeclaration(line, rest string) bool {
	return declaration.MatchString(line) && !generatedDeclaration.MatchString(rest)
}

// isForeignToStub accepts the lines of the kind's stub, and what a merge conflict
// or a cut-off write makes of them.
func isForeignToStub(head, kind string) func(line, rest string) bool {
	stub, _ := templates.FS.ReadFile("stub.tmpl") // It is embedded.
	var known []string
	for line := range strings.Lines(head + header.Marker + "\npackage\n" + strings.ReplaceAll(string(stub), "{{.}}", kind)) {
		known = append(known, strings.TrimSpace(line))
	}
	return func(line, rest string) bool {
		cutOff := !strings.Contains(rest, "\n")
		return line != "" && !conflictMarker.MatchString(line) && !packageClause.MatchString(line) &&
			!slices.ContainsFunc(known, func(ours string) bool { return ours == line || cutOff && strings.HasPrefix(ours, line) })
	}
}
