package docs_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// A snippet is an excerpt of a file that is built anyway, or else is type-checked
// with the imports and variables of scopeFile. TestTutorial runs the tutorial's.
const scopeFile = "test/docs/testdata/scope.go"

func TestGoSnippetsCompile(t *testing.T) {
	built, checker, checked := builtSource(t), newChecker(t), 0
	for _, page := range slices.DeleteFunc(pages(t), func(page string) bool { return page == "docs/tutorial.md" }) {
		for _, block := range fencedBlock.FindAllStringSubmatch(readFile(t, page), -1) {
			if snippet := block[2]; block[1] == "go" && !strings.Contains(built, withoutLayout(snippet)) {
				checked++
				if err := checker.check(snippet); err != nil {
					t.Errorf("%s:\n%s%v", page, snippet, err)
				}
			}
		}
	}
	if checked == 0 || checker.check(`kretry.Update(ctx, cs, name, nil)`) == nil {
		t.Errorf("%d snippets were checked, and a wrong one should fail", checked)
	}
}

func withoutLayout(code string) string { return strings.Join(strings.Fields(code), " ") }

func builtSource(t *testing.T) string {
	var all strings.Builder
	for _, dir := range []string{"examples", "test/docs"} {
		err := filepath.WalkDir(filepath.Join(testserver.Root(), dir), func(path string, _ os.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.Contains(path, "testdata") {
				return err
			}
			data, err := os.ReadFile(path)
			all.WriteString(withoutLayout(string(data)))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

type checker struct {
	files    *token.FileSet
	scope    *ast.File
	header   string // the scope's package clause and imports
	importer types.Importer
}

func newChecker(t *testing.T) *checker {
	c, source := &checker{files: token.NewFileSet()}, readFile(t, scopeFile)
	var err error
	if c.scope, err = parser.ParseFile(c.files, scopeFile, source, 0); err != nil {
		t.Fatal(err)
	}
	c.header = source[:c.files.Position(c.scope.Decls[0].End()).Offset] + "\n"
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}")
	for _, spec := range c.scope.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		list.Args = append(list.Args, path)
	}
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = export
	}
	c.importer = importer.ForCompiler(c.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	return c
}

var importLines = regexp.MustCompile(`(?m)^import (\([^)]*\)|.*)\n`)

// check accepts declarations, or statements from a function with any of the usual results.
func (c *checker) check(snippet string) error {
	for _, line := range regexp.MustCompile(`(\w+ )?"[^"]+"`).FindAllString(strings.Join(importLines.FindAllString(snippet, -1), ""), -1) {
		if line = strings.TrimPrefix(line, "import "); !strings.Contains(c.header, line) {
			return fmt.Errorf("%s does not import %s", scopeFile, line)
		}
	}
	snippet = importLines.ReplaceAllString(snippet, "")
	if regexp.MustCompile(`(?m)^(func|type) `).MatchString(snippet) {
		return c.checkFile(snippet)
	}
	inFunction := func(results string) error {
		return c.checkFile("func _() " + results + " {\n" + snippet + "\npanic(0)\n}")
	}
	err := inFunction("error")
	if err == nil || inFunction("") == nil || inFunction("(ctrl.Result, error)") == nil {
		return nil
	}
	return err
}

func (c *checker) checkFile(body string) error {
	file, err := parser.ParseFile(c.files, "snippet", c.header+"//line snippet:1\n"+body, 0)
	if err != nil {
		return err
	}
	var problems []error
	config := types.Config{Importer: c.importer, Error: func(err error) {
		if message := err.Error(); !strings.Contains(message, "and not used") {
			problems = append(problems, err)
		}
	}}
	_, _ = config.Check("snippet", c.files, []*ast.File{c.scope, file}, nil) // Error has seen them all
	return errors.Join(problems...)
}
