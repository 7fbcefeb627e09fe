//go:build golangci

package vet_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

var golangciVersion = flag.String("golangci-version", "", "the version of golangci-lint to build; make test-plugin sets it")

// buildGolangci does what "golangci-lint custom" does, which is to add one import
// to the command, but takes the source from its module instead of a git clone.
func buildGolangci(t *testing.T) string {
	t.Helper()
	const module = "github.com/golangci/golangci-lint/v2"
	dir := filepath.Dir(writeFiles(t, map[string]string{
		"go.mod":     "module custom\n",
		"plugins.go": "package main\n\nimport _ \"github.com/retry-gen/retry-gen/vet/golangci\"\n",
	})[0])
	mustRun(t, dir, "go", "mod", "edit", "-require", "github.com/retry-gen/retry-gen/vet@v0.0.0",
		"-replace", "github.com/retry-gen/retry-gen/vet="+filepath.Join(testserver.Root(), "vet"))
	mustRun(t, dir, "go", "get", module+"/cmd/golangci-lint@"+*golangciVersion)
	source := strings.TrimSpace(mustRun(t, dir, "go", "list", "-m", "-f", "{{.Dir}}", module))
	main, err := os.ReadFile(filepath.Join(source, "cmd", "golangci-lint", "main.go"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), main, 0o644))
	mustRun(t, dir, "go", "build", "-mod=mod", "-o", "golangci-lint")
	return filepath.Join(dir, "golangci-lint")
}

const golangciConfig = `version: "2"
run:
  allow-parallel-runners: true
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
linters:
  default: none
  enable: [retryvet, nolintlint]
  settings:
    custom:
      retryvet:
        type: module
        settings: %s
`

func TestGolangciPlugin(t *testing.T) {
	if *golangciVersion == "" {
		t.Fatal("run this with make test-plugin")
	}
	golangci := buildGolangci(t)
	t.Setenv("GOLANGCI_LINT_CACHE", t.TempDir())
	paths, want := samples(t)
	lint := func(settings string, flags ...string) (string, int) {
		config := writeFiles(t, map[string]string{"golangci.yml": fmt.Sprintf(golangciConfig, settings)})[0]
		return run(t, "", slices.Concat([]string{golangci, "run", "--config", config}, flags, paths)...)
	}

	output, _ := lint("{}")
	wantFindings(t, output, want)

	output, _ = lint("{disable: [lostedit]}")
	wantFindings(t, output, want, "lostedit")

	for settings, message := range map[string]string{
		"{disable: [lostEdit]}":  "choose from unlockedpatch",
		"{disabled: [lostedit]}": "the one setting is disable",
	} {
		if output, exitCode := lint(settings); exitCode == 0 || !strings.Contains(output, message) {
			t.Errorf("with the settings %s, exit code %d:\n%s", settings, exitCode, output)
		}
	}

	lint("{}", "--fix")
	if output, _ = lint("{}"); strings.Contains(output, "typecheck") || strings.Contains(output, "%w") || strings.Contains(output, "this patch") {
		t.Errorf("after the fixes:\n%s", output)
	}
}
