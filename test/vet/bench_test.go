package vet_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

// BenchmarkVet times retry-vet and go vet in turn on the example project, and on
// the package of loops. Each run gets a copy that the go command has no results
// for, while those for the dependencies are cached, as they are after an edit.
func BenchmarkVet(b *testing.B) {
	vet := tool(b, "retry-vet")
	commands := [][]string{{"go", "vet"}, {"go", "vet", "-vettool=" + vet}, {vet}}
	for _, project := range []struct {
		name string
		copy func() (dir string, packages []string)
	}{
		{"example", func() (string, []string) {
			dir := b.TempDir()
			must(b, os.CopyFS(dir, os.DirFS(filepath.Join(testserver.Root(), "examples", "crd"))))
			mustRun(b, dir, "go", "mod", "edit", "-replace", "github.com/retry-gen/retry-gen="+testserver.Root())
			return dir, []string{"./..."}
		}},
		{"loops", func() (string, []string) { return "", writeFiles(b, readFiles(b, "loops")) }},
	} {
		b.Run(project.name, func(b *testing.B) {
			measure := func(command []string) float64 {
				dir, packages := project.copy()
				began := time.Now()
				mustRun(b, dir, slices.Concat(command, packages)...)
				return time.Since(began).Seconds()
			}
			for _, command := range commands {
				measure(command)
			}
			seconds := make([]float64, len(commands))
			for b.Loop() {
				for i, command := range commands {
					seconds[i] += measure(command)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seconds[0]/float64(b.N), "go-vet-s")
			b.ReportMetric(seconds[1]/seconds[0], "vettool/go-vet")
			b.ReportMetric(seconds[2]/seconds[0], "alone/go-vet")
		})
	}
}
