package vet_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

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

// samples writes out the examples of the manual and of testdata. It returns
// their paths, and for each check the places that it must report.
func samples(t *testing.T) (paths []string, want map[string][]string) {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(testserver.Root(), "docs", "vet.md"))
	must(t, err)
	files := readFiles(t, "testdata")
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
		{"alone", []string{vet}, []string{"wholestatus"}, 3},
		{"go vet", []string{"go", "vet", "-vettool=" + vet}, []string{"wholestatus"}, 1},
		{"flags", []string{vet, "-wholestatus.enable", "-lostedit=false"}, []string{"lostedit"}, 3},
		{"optional check alone", []string{vet, "-wholestatus"}, slices.DeleteFunc(slices.Collect(maps.Keys(want)), func(check string) bool {
			return check == "wholestatus"
		}), 3},
	} {
		t.Run(test.name, func(t *testing.T) {
			output, exitCode := run(t, "", slices.Concat(test.command, paths)...)
			if exitCode != test.exitCode {
				t.Errorf("exit code %d, want %d", exitCode, test.exitCode)
			}
			wantFindings(t, output, want, test.except...)
		})
	}
}

func TestEveryCheckHasAnExample(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testserver.Root(), "docs", "vet.md"))
	must(t, err)
	checks := regexp.MustCompile(`(?m)^    (\w+) +report `).FindAllStringSubmatch(mustRun(t, "", tool(t, "retry-vet"), "help"), -1)
	if len(checks) == 0 {
		t.Fatal("the help lists no checks")
	}
	for _, check := range checks {
		if name := check[1]; !strings.Contains(string(manual), "\n### "+name+"\n") || !strings.Contains(string(manual), "// reported by "+name+"\n") {
			t.Errorf("docs/vet.md lacks a section or an example for %s", name)
		}
	}
}

func TestTypeError(t *testing.T) {
	vet := tool(t, "retry-vet")
	broken := strings.ReplaceAll(readFiles(t, "loops")["typed.go"], "widgets.Update(ctx, w ", "widgets.Update(missing ")
	paths := writeFiles(t, map[string]string{"typed.go": broken})
	for _, command := range [][]string{{vet}, {"go", "vet", "-vettool=" + vet}} {
		output, exitCode := run(t, "", slices.Concat(command, paths)...)
		if exitCode != 1 || !strings.Contains(output, "undefined: missing") || strings.Contains(output, "panic") {
			t.Errorf("%v exited with %d:\n%s", command, exitCode, output)
		}
	}
}
