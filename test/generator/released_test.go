package generator

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/retry-gen/retry-gen/generators"
	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

// releasedRuns made every archive in testdata/released, so they must not change.
var releasedRuns = []string{
	"--writers --initial-interval 1ms --max-interval 2ms --max-attempts 3 --max-elapsed 1h ./versioned",
	"--writers --output-dir kube --max-attempts 4 ./versioned",
}

// runAll returns the files of a project after releasedRuns, each as adjust changes it.
func runAll(t *testing.T, files gentest.Files, adjust func(*generators.Options)) gentest.Files {
	dir := gentest.NewProject(t, files)
	t.Chdir(dir)
	for _, run := range releasedRuns {
		opts := parseOptions(t, strings.Fields(run)...)
		adjust(&opts)
		apply(t, opts)
	}
	return gentest.Snapshot(t, dir)
}

// TestReleasedOutput holds today's runtime and generator to the files that earlier
// releases wrote. An archive has client-gen's files, and retry-gen's under output/.
// Those are format v2. Format v1 is the same files without the writers.
func TestReleasedOutput(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testModule, "generator", "testdata", "released", "*.txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no released output: %v", err)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		gentest.Must(t, err)
		files := gentest.FromArchive(archive)
		input := files.Under("apis")
		maps.Copy(input, files.Under("versioned"))
		v2 := maps.Clone(input)
		for name, content := range files.Under("output") {
			v2[strings.TrimPrefix(name, "output/")] = content
		}
		v1 := maps.Clone(v2)
		maps.DeleteFunc(v1, func(name, _ string) bool { return strings.HasSuffix(name, ".writers.retry.go") })

		t.Run(filepath.Base(path), func(t *testing.T) {
			const clientset = gentest.ProjectModule + "/versioned"
			calls := gentest.CallAll(t, gentest.NewProject(t, v2), gentest.ProjectModule,
				gentest.Subject{Name: "in place", Clientset: clientset},
				gentest.Subject{Name: "wrapper", Clientset: clientset, Wrapper: gentest.ProjectModule + "/kube"})
			if len(calls["in place"]) == 0 || len(calls["wrapper"]) != len(calls["in place"]) {
				t.Errorf("the methods did %q", calls)
			}
			for action, adjust := range map[string]func(*generators.Options){
				"updating": func(*generators.Options) {},
				"pruning":  func(opts *generators.Options) { opts.Exclude = []string{"Widget"} },
				"cleaning": func(opts *generators.Options) { opts.Clean = true },
			} {
				afresh := runAll(t, input, adjust)
				for format, released := range map[string]gentest.Files{"v1": v1, "v2": v2} {
					if diff := afresh.Diff(runAll(t, released, adjust)); diff != "" {
						t.Errorf("%s the files of %s differs from starting afresh:\n%s", action, format, diff)
					}
				}
			}
		})
	}
}
