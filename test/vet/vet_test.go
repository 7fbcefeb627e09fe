package vet_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

var (
	snippet = regexp.MustCompile("(?s)```go\n(.*?)```")
	// marker ends each line on which a check must fire.
	marker = regexp.MustCompile(`// reported by (\w+)$`)
	// position starts a finding, in the output of every driver.
	position = regexp.MustCompile(`(?m)^\S*?(\w+\.go:\d+):\d+: `)
)

// samples writes out the examples of the manual, testdata and samples. It returns
// their paths, and for each check the places that it must report.
func samples(t *testing.T) (paths []string, want map[string][]string) {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(testserver.Root(), "docs", "vet.md"))
	must(t, err)
	files := readFiles(t, "testdata")
	maps.Copy(files, readFiles(t, "samples"))
	for _, match := range snippet.FindAllStringSubmatch(string(manual), -1) {
		files["manual.go"] += "\n" + match[1]
	}
	want = map[string][]string{}
	for name, content := range files {
		for i, line := range strings.Split(content, "\n") {
			if match := marker.FindStringSubmatch(line); match != nil {
				want[match[1]] = append(want[match[1]], fmt.Sprintf("%s:%d", name, i+1))
			}
		}
	}
	return writeFiles(t, files), want
}

// wantFindings compares the places in output with those of every check but the excepted ones.
func wantFindings(t *testing.T, output string, byCheck map[string][]string, except ...string) {
	t.Helper()
	var got, want []string
	for _, match := range position.FindAllStringSubmatch(output, -1) {
		got = append(got, match[1])
	}
	for check, places := range byCheck {
		if !slices.Contains(except, check) {
			want = append(want, places...)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s\n%s", diff, output)
	}
}

func TestDrivers(t *testing.T) {
	vet := tool(t, "retry-vet")
	paths, want := samples(t)
	for _, test := range []struct {
		name     string
		command  []string
		except   []string
		exitCode int
	}{
		{"alone", slices.Concat([]string{vet}, paths), nil, 3},
		{"go vet", slices.Concat([]string{"go", "vet", "-vettool=" + vet}, paths), nil, 1},
		{"flag first", slices.Concat([]string{vet, "-lostedit=false"}, paths), []string{"lostedit"}, 3},
		{"flag last", slices.Concat([]string{vet}, paths, []string{"-lostedit=false"}), []string{"lostedit"}, 3},
	} {
		t.Run(test.name, func(t *testing.T) {
			output, exitCode := run(t, "", test.command...)
			if exitCode != test.exitCode {
				t.Errorf("exit code %d, want %d", exitCode, test.exitCode)
			}
			wantFindings(t, output, want, test.except...)
		})
	}
}

// TestFixes relies on a second run to compile what the first wrote.
func TestFixes(t *testing.T) {
	vet := tool(t, "retry-vet")
	paths, _ := samples(t)
	command := slices.Concat([]string{vet, "-flatconflict", "-unlockedpatch"}, paths)
	mustRun(t, "", append(command, "-fix")...)
	mustRun(t, "", command...)
}

func TestEveryCheckIsDocumentedAndSampled(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testserver.Root(), "docs", "vet.md"))
	must(t, err)
	_, sampled := samples(t)
	checks := regexp.MustCompile(`(?m)^    (\w+) +report `).FindAllStringSubmatch(mustRun(t, "", tool(t, "retry-vet"), "help"), -1)
	if len(checks) != len(sampled) {
		t.Errorf("the help lists %d checks, and the samples cover %d", len(checks), len(sampled))
	}
	for _, check := range checks {
		if !strings.Contains(string(manual), "\n| `"+check[1]+"` ") {
			t.Errorf("docs/vet.md lacks a row for %s", check[1])
		}
	}
}

// module writes a module that needs nothing else. Its own retry package stands in for client-go's.
func module(t *testing.T, files map[string]string) string {
	t.Helper()
	tree := fstest.MapFS{
		"go.mod":              {Data: []byte("module k8s.io/client-go\n\ngo 1.25\n")},
		"util/retry/retry.go": {Data: []byte("package retry\n\nfunc RetryOnConflict(int, func() error) error { return nil }\n")},
	}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := t.TempDir()
	must(t, os.CopyFS(dir, tree))
	return dir
}

const droppedLoop = `package a

import "k8s.io/client-go/util/retry"

func f() { retry.RetryOnConflict(1, nil) }
`

func TestTags(t *testing.T) {
	vet := tool(t, "retry-vet")
	dir := module(t, map[string]string{"a/a.go": "package a\n", "a/tagged.go": "//go:build one && two\n\n" + droppedLoop})
	mustRun(t, dir, vet, "./...")
	for _, args := range [][]string{{"-tags=one,two", "./..."}, {"./...", "--tags", "one two"}} {
		if output, exitCode := run(t, dir, slices.Concat([]string{vet}, args)...); exitCode != 3 || !strings.Contains(output, "tagged.go:7") {
			t.Errorf("%v exited with %d:\n%s", args, exitCode, output)
		}
	}
	if output, exitCode := run(t, dir, vet, "./...", "-tags"); exitCode != 2 || !strings.Contains(output, "needs an argument") {
		t.Errorf("-tags with no value exited with %d:\n%s", exitCode, output)
	}
}

func TestTypeError(t *testing.T) {
	vet, fix := tool(t, "retry-vet"), tool(t, "retry-fix")
	dir := module(t, map[string]string{
		"broken/broken.go": "package broken\n\nvar Attempt missing\n",
		"user/user.go": `package user

import (
	"k8s.io/client-go/broken"
	"k8s.io/client-go/util/retry"
)

var _ = retry.RetryOnConflict(1, broken.Attempt.Run)
`,
	})
	for _, command := range [][]string{{vet}, {fix}, {"go", "vet", "-vettool=" + vet}} {
		output, exitCode := run(t, dir, append(command, "./...")...)
		if exitCode != 1 || !strings.Contains(output, "undefined: missing") || strings.Count(output, "\n") > 4 {
			t.Errorf("%v exited with %d:\n%s", command, exitCode, output)
		}
	}
}

var newerGo = flag.String("newer-go", "", "a toolchain for TestNewerGo to download, such as go1.27.3")

// TestNewerGo builds and runs both commands with a Go whose export data x/tools may not know yet.
func TestNewerGo(t *testing.T) {
	if *newerGo == "" {
		t.Skip("name a toolchain with -newer-go")
	}
	t.Setenv("GOTOOLCHAIN", *newerGo)
	vet, fix := tool(t, "retry-vet"), tool(t, "retry-fix")
	dir := module(t, map[string]string{"a/a.go": droppedLoop, "a/b.go": "package a\n\nimport \"context\"\n\nvar _ context.Context\n"})
	for _, command := range [][]string{{vet}, {fix, "-why"}, {"go", "vet", "-vettool=" + vet}} {
		if output, _ := run(t, dir, append(command, "./...")...); !strings.Contains(output, "a.go:5") || strings.Count(output, "\n") > 3 {
			t.Errorf("%v printed:\n%s", command, output)
		}
	}
	mustRun(t, dir, "go", "fix", "-fixtool="+fix, "./...")
}
