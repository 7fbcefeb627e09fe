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
		`type (NAMERetryExpansion interface|Clientset struct)`,
		`type NAME (interface|struct) \{\n\tNAME\.NAMEInterface\n`,
		`type NAMEWriter struct \{\n\tcore `,
		`func (New\(cs |NewNAMEWriter(\[[CL] |\(\n)|defaultsOfNAME\(client )`,
		`func \(c \*NAME\) retryBinding\(\)`,
		`func \(c \*NAME\) (CreateOr)?Update(NAME)?WithRetry\(ctx NAME\.Context, name string, mutate func\(`,
		`func \(c \*Clientset\) NAME\(\) \*NAMEClient \{`,
		`func \(c \*NAMEClient\) NAME\((namespace string)?\) NAMEInterface \{`,
		`func \(w \*NAMEWriter\) (Get|Update|UpdateStatus|SetStatus|CreateOrUpdate)\(`,
	}, "|")+`)`, "NAME", `[^\s().\[]+`))
)

// CheckNothingHandWritten returns an error if a person has added to one of the
// directory's Output files, and left the marker in. next is the header that this run writes.
func (d *Dir) CheckNothingHandWritten(f *File, next header.Header) error {
	name, text := filepath.Base(f.Path), string(UnixLines(f.Content))
	head, body, marked := strings.Cut(text, header.Marker)
	if !marked || isStaged(name) {
		return nil
	}
	at := func(rest string) token.Position {
		return token.Position{Filename: f.Path, Line: 1 + strings.Count(text[:len(text)-len(rest)], "\n")}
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
	if rest := findLine(text, isForeignToStub(d.generatedHead(head)+string(next), kind)); rest != "" {
		return problem.At(at(rest), "retry-gen did not write this line, and this run would lose it; "+remedy)
	}
	if !hasStubName(name) && !strings.Contains(body, "}") {
		return problem.In(f.Path, "retry-gen did not write this file, and this run would remove it; "+remedy)
	}
	return nil
}

// generatedHead returns the part of head, the text above a stub's marker, that
// retry-gen wrote. The methods file shows which header that was. A stub that lacks
// this header is from a run with another one, perhaps on another branch.
func (d *Dir) generatedHead(head string) string {
	if methods := d.File(MethodsFile); methods != nil {
		if written, _, marked := strings.Cut(string(UnixLines(methods.Content)), header.Marker); marked && strings.Contains(head, strings.TrimSpace(written)) {
			return written
		}
	}
	return head
}

// findLine returns text from its first matching line on, or "" if no line matches.
// matches gets each line without its indent, and the text from that line on.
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
	for line := range strings.Lines(head + "\n" + header.Marker + "\npackage\n" + strings.ReplaceAll(string(stub), "{{.}}", kind)) {
		known = append(known, strings.TrimSpace(line))
	}
	return func(line, rest string) bool {
		cutOff := !strings.Contains(rest, "\n")
		return line != "" && !conflictMarker.MatchString(line) && !packageClause.MatchString(line) &&
			!slices.ContainsFunc(known, func(ours string) bool { return ours == line || cutOff && strings.HasPrefix(ours, line) })
	}
}
