// Package vet_test runs retry-vet and retry-fix on code that uses the real
// Kubernetes packages, and runs the code that retry-fix writes.
package vet_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns a command's output and exit code. An empty dir is this package's.
func run(t testing.TB, dir string, command ...string) (string, int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		must(t, err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

func mustRun(t testing.TB, dir string, command ...string) string {
	t.Helper()
	output, exitCode := run(t, dir, command...)
	if exitCode != 0 {
		t.Fatalf("%v exited with %d:\n%s", command, exitCode, output)
	}
	return output
}

// tool returns the path of a command of the vet module. It is built with that
// module's own requirements, as a user's is, and stays in bin so that it is linked once.
func tool(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(testserver.Root(), "bin", name)
	mustRun(t, filepath.Join(testserver.Root(), "vet"), "go", "build", "-o", path, "./cmd/"+name)
	return path
}

// writeFiles puts files in a new directory and returns their paths. The go
// command takes such a list for a package of the module that it runs in.
func writeFiles(t testing.TB, files map[string]string) []string {
	t.Helper()
	dir := t.TempDir()
	var paths []string
	for name, content := range files {
		paths = append(paths, filepath.Join(dir, name))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return paths
}

func readFiles(t testing.TB, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}
