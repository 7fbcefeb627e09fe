package header

import (
	"go/format"
	"go/token"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retry-gen/retry-gen/internal/problem"
)

// MaxSize is the size of the largest header.
const MaxSize = 64 << 10

var (
	// directive matches a line that a tool would act on, even among comments.
	directive = regexp.MustCompile(`^\s*(//go:|//line |/\*line |//\s*\+build(\s|$))`)
	generated = regexp.MustCompile(`^\s*// Code generated .* DO NOT EDIT\.$`)
	yearWord  = regexp.MustCompile(`\bYEAR\b`)
	newlines  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// A Header is the text above the marker: formatted Go comments, or nothing.
type Header string

// ReadFile reads a header that a user wrote.
func ReadFile(path string) (Header, error) {
	file, err := os.Open(path)
	var content []byte
	if err == nil {
		defer file.Close() //nolint:errcheck // Only read.
		content, err = io.ReadAll(io.LimitReader(file, MaxSize+1))
	}
	if err != nil {
		return "", problem.In(path, "the header file cannot be read: %w; correct --go-header-file", problem.Cause(err))
	}
	return Parse(path, content)
}

// Parse makes a header of the content of the named file. Text that is not
// already Go comments is made so.
func Parse(name string, content []byte) (Header, error) {
	if len(content) > MaxSize {
		return "", problem.In(name, "the header is larger than the limit of 64 KiB; shorten it, or name another with --go-header-file")
	}
	lines := strings.Split(newlines.Replace(decode(content)), "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\ufeff") {
			return "", problem.At(token.Position{Filename: name, Line: i + 1}, "the header is not UTF-8 text; save it as UTF-8")
		}
		// Licences have form feeds between pages, which gofmt counts as lines.
		lines[i] = strings.TrimRightFunc(strings.ReplaceAll(line, "\f", " "), unicode.IsSpace)
	}
	if !isWellFormedComment(strings.Join(lines, "\n")) {
		commentOut(lines)
	}
	for i, line := range lines {
		if directive.MatchString(line) {
			return "", problem.At(token.Position{Filename: name, Line: i + 1},
				"the header holds a directive, which would act on every generated file; remove this line")
		}
	}
	// Another tool's marker would invite that tool to delete our files.
	lines = slices.DeleteFunc(lines, generated.MatchString)
	return gofmt(name, strings.Join(lines, "\n"))
}

// Licence returns the header that a Go file carries: what precedes its "Code
// generated" line, or else its package comment or clause, less any directives.
func Licence(name string, src []byte) (Header, error) {
	text := newlines.Replace(decode(src))
	end := 0
	for l := range lexemes([]byte(text), nil) {
		if l.token != token.COMMENT {
			break
		}
		if generated.MatchString(l.text) {
			end = l.offset
			break
		}
		if next := l.offset + len(l.text); strings.HasPrefix(text[next:], "\n\n") {
			end = next
		}
	}
	lines := slices.DeleteFunc(strings.Split(text[:end], "\n"), directive.MatchString)
	return Parse(name, []byte(strings.Join(lines, "\n")))
}

// WithYear replaces the word YEAR. If one of the existing files starts with this
// header for some year, that is the year, so that the output does not go stale
// on the first of January. Otherwise it is thisYear.
func (h Header) WithYear(thisYear int, existing ...string) Header {
	first := yearWord.FindStringIndex(string(h))
	if first == nil {
		return h
	}
	in := func(year int) Header { return Header(yearWord.ReplaceAllString(string(h), strconv.Itoa(year))) }
	for _, file := range existing {
		file = newlines.Replace(strings.TrimPrefix(file, "\ufeff"))
		if len(file) < first[1] {
			continue
		}
		if year, err := strconv.Atoi(file[first[0]:first[1]]); err == nil && strings.HasPrefix(file, string(in(year))) {
			return in(year)
		}
	}
	return in(thisYear)
}

// Above returns all that goes above a package clause: the header and a marker.
func (h Header) Above(marker string) []byte {
	if h == "" {
		return []byte(marker + "\n\n")
	}
	return []byte(string(h) + "\n\n" + marker + "\n\n")
}

// decode drops a byte order mark, and converts the UTF-16 that Windows
// PowerShell writes.
func decode(content []byte) string {
	text, _, _ := transform.String(textunicode.BOMOverride(transform.Nop), string(content)) // Neither transformer fails.
	return text
}

func isWellFormedComment(text string) bool {
	wellFormed := true
	for l := range lexemes([]byte(text), func(token.Position, string) { wellFormed = false }) {
		if l.token != token.COMMENT {
			return false
		}
	}
	return wellFormed
}

// commentOut turns the lines from the first with text to the last into comments.
func commentOut(lines []string) {
	first := slices.IndexFunc(lines, func(line string) bool { return line != "" })
	last := len(lines) - 1
	for lines[last] == "" {
		last--
	}
	for i := first; i <= last; i++ {
		if !strings.HasPrefix(lines[i], "//") {
			lines[i] = strings.TrimSuffix("// "+lines[i], " ")
		}
	}
}

func gofmt(name, comments string) (Header, error) {
	const rest = Marker + "\n\npackage p\n"
	formatted, err := format.Source([]byte(comments + "\n\n" + rest))
	if err != nil {
		return "", problem.In(name, "the header cannot be made a Go comment: %w; reword it", err)
	}
	return Header(strings.TrimSpace(strings.TrimSuffix(string(formatted), rest))), nil
}
