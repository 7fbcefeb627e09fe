package generator

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/retry-gen/retry-gen/generators"
	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

var freeze = flag.String("freeze", "", "record today's output as this new format, such as v2, in testdata/frozen")

// frozenRuns made every frozen archive, so they must not change.
var frozenRuns = []string{
	"--initial-interval 1ms --max-interval 2ms --max-attempts 3 --max-elapsed 1h ./versioned",
	"--output-dir kube --max-attempts 4 ./versioned",
}

// runAll returns the files of a project after frozenRuns, each as adjust changes
// it. Every format after the first has writers.
func runAll(t *testing.T, format string, files gentest.Files, adjust func(generators.Options) generators.Options) gentest.Files {
	dir := gentest.NewProject(t, files)
	t.Chdir(dir)
	for _, run := range frozenRuns {
		opts := parseOptions(t, strings.Fields(run))
		opts.Writers = format != "v1"
		apply(t, adjust(opts))
	}
	tree := gentest.Snapshot(t, dir)
	delete(tree, "go.mod")
	delete(tree, "go.sum")
	return tree
}

func asItIs(opts generators.Options) generators.Options { return opts }

func callsOf(t *testing.T, tree gentest.Files) string {
	const clientset = gentest.ProjectModule + "/versioned"
	calls := gentest.CallAll(t, gentest.NewProject(t, tree), gentest.ProjectModule,
		gentest.Subject{Name: "in place", Clientset: clientset},
		gentest.Subject{Name: "wrapper", Clientset: clientset, Wrapper: gentest.ProjectModule + "/kube"})
	return strings.Join(append(calls["in place"], calls["wrapper"]...), "\n") + "\n"
}

// TestFrozenOutput holds today's runtime and generator to the files that each
// release wrote. An archive has client-gen's files, retry-gen's under output/,
// and what the methods did in calls.
func TestFrozenOutput(t *testing.T) {
	frozen := filepath.Join(gentest.Root(), "generators", "testdata", "frozen")
	if *freeze != "" {
		freezeInto(t, filepath.Join(frozen, *freeze))
	}
	paths, err := filepath.Glob(filepath.Join(frozen, "*", "*.txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no frozen output: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimPrefix(path, frozen+string(filepath.Separator)), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			gentest.Must(t, err)
			format, files := filepath.Base(filepath.Dir(path)), gentest.FromArchive(archive)
			input := files.Under("apis")
			maps.Copy(input, files.Under("versioned"))
			released := maps.Clone(input)
			for name, content := range files.Under("output") {
				released[strings.TrimPrefix(name, "output/")] = content
			}

			if got := callsOf(t, released); got != files["calls"] {
				t.Errorf("the methods did\n%s\nbut used to do\n%s", got, files["calls"])
			}
			for action, adjust := range map[string]func(generators.Options) generators.Options{
				"updating": asItIs,
				"pruning": func(opts generators.Options) generators.Options {
					opts.Exclude = []string{"Widget"}
					return opts
				},
				"cleaning": func(opts generators.Options) generators.Options {
					return generators.Options{Clientsets: opts.Clientsets, OutputDir: opts.OutputDir, Clean: true}
				},
			} {
				if diff := runAll(t, format, input, adjust).Diff(runAll(t, format, released, adjust)); diff != "" {
					t.Errorf("%s the released files differs from starting afresh:\n%s", action, diff)
				}
			}
		})
	}
}

func freezeInto(t *testing.T, dir string) {
	gentest.Must(t, os.Mkdir(dir, 0o755)) // fails for a format that is frozen already
	for _, clientset := range []string{"basic", "subresources", "statuses"} {
		files := gentest.Clientset(t, clientset)
		tree := runAll(t, filepath.Base(dir), files, asItIs)
		for name, content := range tree {
			if content != files[name] {
				files["output/"+name] = content
			}
		}
		files["calls"] = callsOf(t, tree)
		gentest.WriteArchive(t, filepath.Join(dir, clientset+".txtar"), []byte("Released output. Never edit it.\n"), files)
	}
}
