package generator

import (
	"flag"
	"go/format"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/tools/txtar"

	"github.com/retry-gen/retry-gen/generators"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/tree"
	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

var update = flag.Bool("update", false, "record the want/ files of testdata/golden")

// A golden is an archive in testdata/golden; the README there gives the format.
type golden struct {
	name, path string
	archive    *txtar.Archive
	input      gentest.Files
	runs       []generators.Options
	// got has the files that changed, the messages and the calls.
	got gentest.Files
	// tree is the project after all runs, or nil if one failed.
	tree gentest.Files
}

func TestGolden(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(gentest.Root(), "test", "generator", "testdata", "golden", "*.txtar"))
	gentest.Must(t, err)
	var goldens []*golden
	for _, path := range paths {
		g := &golden{name: strings.TrimSuffix(filepath.Base(path), ".txtar"), path: path, got: gentest.Files{}}
		t.Run(g.name, func(t *testing.T) {
			g.parse(t)
			g.generate(t)
			goldens = append(goldens, g)
		})
	}
	compileAndCall(t, goldens)
	for _, g := range goldens {
		g.compare(t)
	}
}

func (g *golden) parse(t *testing.T) {
	var err error
	g.archive, err = txtar.ParseFile(g.path)
	gentest.Must(t, err)
	g.input = gentest.Files{}
	for line := range strings.Lines(string(g.archive.Comment)) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#":
		case words[0] == "input":
			for name, content := range gentest.Clientset(t, words[1]) {
				if len(words) == 2 || matchesAny(words[2:], name) {
					g.input[name] = content
				}
			}
		case words[0] == "remove":
			maps.DeleteFunc(g.input, func(name, _ string) bool { return matchesAny(words[1:], name) })
		case words[0] == "suffix":
			for name, content := range g.input.Under("versioned") {
				delete(g.input, name)
				g.input[strings.TrimSuffix(name, ".go")+words[1]] = content
			}
		case words[0] == "replace":
			from, to, _ := strings.Cut(strings.Join(words[2:], " "), " => ")
			if !strings.Contains(g.input[words[1]], from) {
				t.Fatalf("%s lacks %q", words[1], from)
			}
			g.input[words[1]] = strings.Replace(g.input[words[1]], from, to, 1)
		case words[0] == "retry-gen":
			g.runs = append(g.runs, parseOptions(t, words[1:]...))
		default:
			t.Fatalf("unknown step %q", line)
		}
	}
	for name, content := range gentest.FromArchive(g.archive) {
		if !strings.HasPrefix(name, "want/") {
			g.input[name] = content
		}
	}
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

func parseOptions(t testing.TB, args ...string) generators.Options {
	var opts generators.Options
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	opts.AddFlags(flags)
	gentest.Must(t, flags.Parse(args))
	opts.Clientsets = flags.Args()
	return opts
}

// generate makes the runs, and checks what must hold for any input.
func (g *golden) generate(t *testing.T) {
	dir := gentest.NewProject(t, g.input)
	t.Chdir(dir)
	before := gentest.Snapshot(t, dir)
	var messages []string
	failed := false
	for _, opts := range g.runs {
		opts.Verbose = true
		changes, said, err := generators.Generate(opts)
		if err != nil {
			messages, failed = append(messages, "error: "+err.Error()), true
			continue
		}
		gentest.Must(t, tree.Apply(changes))
		for _, message := range said {
			switch {
			case strings.HasPrefix(message, "warning: "):
				messages = append(messages, message)
			case strings.HasPrefix(message, "note: "): // Every first run in place says the same.
			case !slices.Contains(messages, "note: "+message):
				messages = append(messages, "note: "+message)
			}
		}
		expectUpToDate(t, opts)
	}
	if len(messages) > 0 {
		g.got["want/messages"] = filepath.ToSlash(strings.ReplaceAll(strings.Join(messages, "\n"), dir, "$WORK")) + "\n"
	}
	after := gentest.Snapshot(t, dir)
	if failed {
		if diff := before.Diff(after); diff != "" {
			t.Errorf("the tree changed, though there was an error:\n%s", diff)
		}
		return
	}

	g.tree = after
	for name, content := range after {
		if content == before[name] {
			continue
		}
		g.got["want/"+name] = content
		if formatted, err := format.Source([]byte(content)); err != nil || string(formatted) != content {
			t.Errorf("%s is not as gofmt would have it (%v)", name, err)
		}
	}
	for _, opts := range slices.Backward(g.runs) {
		opts.Include, opts.Exclude, opts.Clean = nil, nil, true
		apply(t, opts)
	}
	if diff := before.Diff(gentest.Snapshot(t, dir)); diff != "" {
		t.Errorf("--clean does not give back the input:\n%s", diff)
	}
}

// compileAndCall puts all projects into one module, so that one program links.
func compileAndCall(t *testing.T, goldens []*golden) {
	dir := gentest.NewProject(t, nil)
	var subjects []gentest.Subject
	for _, g := range goldens {
		root := gentest.ProjectModule + "/" + g.name
		moved := gentest.Files{}
		for name, content := range g.tree {
			if strings.HasSuffix(name, ".go") {
				moved[g.name+"/"+name] = strings.ReplaceAll(content, gentest.ProjectModule, root)
			}
		}
		moved.Write(t, dir)
		if g.tree == nil {
			continue
		}
		for _, opts := range g.runs {
			subject := gentest.Subject{
				Name: g.name + "/" + opts.OutputDir, Clientset: root + "/versioned", NoFake: len(g.tree.Under("versioned/fake")) == 0,
				WrapperOptions: strings.TrimSpace(g.input[opts.OutputDir+".options"]),
			}
			if opts.OutputDir != "" {
				subject.Wrapper = root + "/" + opts.OutputDir
			}
			subjects = append(subjects, subject)
		}
	}
	if len(subjects) == 0 {
		return
	}
	// Reading the runtime makes go test's cache notice when it changes.
	gentest.Snapshot(t, filepath.Join(gentest.Root(), "kretry"))
	calls := gentest.CallAll(t, dir, gentest.ProjectModule, subjects...)
	for _, g := range goldens {
		for _, opts := range g.runs {
			if g.tree != nil {
				g.got[path.Join("want", opts.OutputDir, "calls")] = strings.Join(calls[g.name+"/"+opts.OutputDir], "\n") + "\n"
			}
		}
	}
}

func (g *golden) compare(t *testing.T) {
	if !*update {
		if diff := gentest.FromArchive(g.archive).Under("want").Diff(g.got); diff != "" {
			t.Errorf("%s differs (go test -update records it):\n%s", g.name, diff)
		}
		return
	}
	g.archive.Files = slices.DeleteFunc(g.archive.Files, func(file txtar.File) bool { return strings.HasPrefix(file.Name, "want/") })
	// What the code did comes first: it is what a reviewer should read.
	for _, code := range []bool{false, true} {
		for _, name := range g.got.Names() {
			if strings.HasSuffix(name, ".go") == code {
				g.archive.Files = append(g.archive.Files, txtar.File{Name: name, Data: []byte(g.got[name])})
			}
		}
	}
	gentest.Must(t, os.WriteFile(g.path, txtar.Format(g.archive), 0o644))
}

func generate(t testing.TB, opts generators.Options) []*source.File {
	t.Helper()
	changes, _, err := generators.Generate(opts)
	gentest.Must(t, err)
	return changes
}

func expectUpToDate(t testing.TB, opts generators.Options) {
	t.Helper()
	if changes := generate(t, opts); len(changes) > 0 {
		t.Errorf("another run changes:\n%s", tree.Diff(changes))
	}
}

func apply(t testing.TB, opts generators.Options) []*source.File {
	t.Helper()
	changes := generate(t, opts)
	gentest.Must(t, tree.Apply(changes))
	if opts.Clean && opts.OutputDir != "" {
		_ = os.Remove(opts.OutputDir) // --clean leaves the directory, and this fails unless it is empty.
	}
	return changes
}
