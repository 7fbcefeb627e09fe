//go:build unix

package generator

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

// A cost adds up runs of a program, with the processes that it starts.
type cost struct {
	name      string
	wall, cpu time.Duration
	peakBytes int64
}

func (c *cost) run(b *testing.B, dir, program string, args ...string) {
	b.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	start := time.Now()
	out, err := cmd.CombinedOutput()
	c.wall += time.Since(start)
	if err != nil {
		b.Fatalf("%s: %v\n%s", c.name, err, out)
	}
	c.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	peak := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is narrower on some systems.
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	c.peakBytes = max(c.peakBytes, peak)
}

// report gives both costs, and how many times the first is the second.
func report(b *testing.B, larger, smaller *cost) {
	b.ReportMetric(0, "ns/op")
	for _, c := range []*cost{larger, smaller} {
		b.ReportMetric(c.wall.Seconds()*1000/float64(b.N), c.name+"-wall-ms")
		b.ReportMetric(c.cpu.Seconds()*1000/float64(b.N), c.name+"-cpu-ms")
		b.ReportMetric(float64(c.peakBytes)/(1<<20), c.name+"-MiB")
	}
	b.ReportMetric(float64(larger.wall)/float64(smaller.wall), "ratio-wall")
	b.ReportMetric(float64(larger.cpu)/float64(smaller.cpu), "ratio-cpu")
	b.ReportMetric(float64(larger.peakBytes)/float64(smaller.peakBytes), "ratio-memory")
}

// rounds runs round once to warm the caches, and then at least five times for
// each of b.N, since one slow peer would otherwise fill the benchmark's time.
func rounds(b *testing.B, larger, smaller string, round func(larger, smaller *cost)) {
	const perOp = 5
	round(&cost{name: larger}, &cost{name: smaller})
	costs := []*cost{{name: larger}, {name: smaller}}
	for b.Loop() {
		for range perOp {
			round(costs[0], costs[1])
		}
	}
	for _, c := range costs {
		c.wall, c.cpu = c.wall/perOp, c.cpu/perOp
	}
	report(b, costs[0], costs[1])
}

// BenchmarkExample generates a copy of examples/crd from nothing, with
// client-gen and then with retry-gen --writers.
func BenchmarkExample(b *testing.B) {
	const (
		module    = gentest.RootModule + "/examples/crd"
		clientset = "./pkg/generated/clientset/versioned"
	)
	example := filepath.Join(gentest.Root(), "examples", "crd")
	dir := b.TempDir()
	gentest.Must(b, os.CopyFS(dir, os.DirFS(example)))
	gentest.Module(b, module, example).Write(b, dir)
	program, clientGen := retryGen(b), gentest.ClientGen(b, example)
	rounds(b, "client-gen", "retry-gen", func(peer, ours *cost) {
		gentest.Run(b, dir, program, "--clean", clientset)
		peer.run(b, dir, clientGen, "--go-header-file", "hack/boilerplate.go.txt", "--clientset-name", "versioned",
			"--input-base", module+"/pkg/apis", "--input", "example/v1,network/v1",
			"--output-dir", "pkg/generated/clientset", "--output-pkg", module+"/pkg/generated/clientset")
		ours.run(b, dir, program, "--writers", clientset)
	})
}

// BenchmarkClientGo wraps all of client-go, beside gengo's loader, which only
// loads the same packages.
func BenchmarkClientGo(b *testing.B) {
	dir := projectLike(b, testModule, nil)
	program, loader := retryGen(b), gengoLoader(b)
	packages := []string{clientGo.path}
	for _, path := range strings.Fields(gentest.Run(b, dir, "go", "list", "-f", `{{join .Imports " "}}`, clientGo.path)) {
		if strings.HasPrefix(path, clientGo.path+"/typed/") {
			packages = append(packages, path)
		}
	}
	rounds(b, "gengo", "retry-gen", func(peer, ours *cost) {
		gentest.Must(b, os.RemoveAll(filepath.Join(dir, "kube")))
		peer.run(b, dir, loader, packages...)
		ours.run(b, dir, program, "--output-dir", "kube", clientGo.path)
	})
}

// BenchmarkGrowth generates 600 and 6,000 kinds in place. Linear is a ratio of 10.
func BenchmarkGrowth(b *testing.B) {
	for _, shape := range []struct {
		name         string
		small, large [2]int
	}{
		{"ManyGroups", [2]int{200, 3}, [2]int{2000, 3}},
		{"LargeGroups", [2]int{4, 150}, [2]int{4, 1500}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			program := retryGen(b)
			small := gentest.NewProject(b, synthetic(b, shape.small[0], shape.small[1]))
			large := gentest.NewProject(b, synthetic(b, shape.large[0], shape.large[1]))
			rounds(b, "6000", "600", func(larger, smaller *cost) {
				gentest.Run(b, large, program, "--clean", "./versioned")
				larger.run(b, large, program, "./versioned")
				gentest.Run(b, small, program, "--clean", "./versioned")
				smaller.run(b, small, program, "./versioned")
			})
		})
	}
}
