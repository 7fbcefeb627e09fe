// Package tutorial_test follows docs/tutorial.md as a reader would.
package tutorial_test

import (
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// block matches a fenced block, and the bold file name that may stand above it.
var block = regexp.MustCompile("(?ms)(?:^\\*\\*`([^`]+)`\\*\\*\n\n)?^```(\\w*)\n(.*?)^```$")

// read turns the page into one shell script, and the output that it promises.
func read(t *testing.T) (script, output string) {
	page, err := os.ReadFile(filepath.Join(testserver.Root(), "docs", "tutorial.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range block.FindAllStringSubmatch(string(page), -1) {
		file, language, body := match[1], match[2], match[3]
		switch {
		case file != "":
			script += fmt.Sprintf("cat > %s <<'END_OF_FILE'\n%sEND_OF_FILE\n", file, body)
		case language == "sh":
			script += body
		case language == "text":
			output += body
		default:
			t.Fatalf("this block would go untested; mark it sh or text, or put its file name above it:\n%s", body)
		}
		if language == "go" {
			if formatted, err := format.Source([]byte(body)); err != nil || string(formatted) != body {
				t.Errorf("%s is not as gofmt would have it (error: %v)", file, err)
			}
		}
	}
	if script == "" || output == "" {
		t.Fatal("the page has no commands, or shows no output")
	}
	return script, output
}

func TestTutorial(t *testing.T) {
	script, want := read(t)
	var stderr strings.Builder
	shell := exec.CommandContext(t.Context(), "sh", "-euxc", script)
	shell.Dir, shell.Stderr = t.TempDir(), &stderr
	shell.Env = append(shell.Environ(), "RETRY_GEN="+testserver.Root(), "GOWORK=off")
	got, err := shell.Output()
	if err != nil || !strings.Contains(string(got), want) {
		t.Errorf("error: %v\nprinted:\n%s\nwant among it:\n%s\ncommands:\n%s", err, got, want, &stderr)
	}
}
