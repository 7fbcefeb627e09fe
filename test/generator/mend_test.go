package generator

import (
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retry-gen/retry-gen/generators"
	"github.com/retry-gen/retry-gen/internal/tree"
	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

// A project is the basic clientset, with its tree before and after a run in
// place and a run into kube/.
type project struct {
	dir           string
	before, after gentest.Files
}

func newProject(t testing.TB, edit func(gentest.Files)) *project {
	files := gentest.Clientset(t, "basic")
	if edit != nil {
		edit(files)
	}
	p := &project{dir: gentest.NewProject(t, files)}
	p.before = gentest.Snapshot(t, p.dir)
	p.run(t)
	p.after = gentest.Snapshot(t, p.dir)
	return p
}

func (p *project) inPlace(t testing.TB) generators.Options {
	return parseOptions(t, filepath.Join(p.dir, "versioned"))
}

func (p *project) wrapper(t testing.TB) generators.Options {
	return parseOptions(t, "--output-dir", filepath.Join(p.dir, "kube"), filepath.Join(p.dir, "versioned"))
}

func (p *project) run(t testing.TB) {
	t.Helper()
	apply(t, p.inPlace(t))
	apply(t, p.wrapper(t))
}

// written lists the files that the runs created or changed.
func (p *project) written() []string {
	var names []string
	for _, name := range p.after.Names() {
		if p.after[name] != p.before[name] {
			names = append(names, name)
		}
	}
	return names
}

func (p *project) expect(t testing.TB, when string, want gentest.Files) {
	t.Helper()
	if diff := want.Diff(gentest.Snapshot(t, p.dir)); diff != "" {
		t.Fatalf("%s:\n%s", when, diff)
	}
}

func TestEveryInterruptedRunIsMended(t *testing.T) {
	p := newProject(t, nil)
	inWrapper := func(name string) bool { return strings.HasPrefix(name, "kube/") }
	p.interruptEverywhere(t, p.inPlace(t), slices.DeleteFunc(p.written(), inWrapper))
	p.interruptEverywhere(t, p.wrapper(t), slices.DeleteFunc(p.written(), func(name string) bool { return !inWrapper(name) }))
}

// interruptEverywhere undoes each subset of the files that a run wrote, and runs it again.
func (p *project) interruptEverywhere(t *testing.T, opts generators.Options, written []string) {
	for undone := range 1 << len(written) {
		for i, name := range written {
			if old, existed := p.before[name]; undone&(1<<i) != 0 && existed {
				gentest.Files{name: old}.Write(t, p.dir)
			} else if undone&(1<<i) != 0 {
				gentest.Must(t, os.Rename(filepath.Join(p.dir, name), filepath.Join(p.dir, filepath.Dir(name), fmt.Sprintf(".retry-gen-%d.tmp", i))))
			}
		}
		apply(t, opts)
		p.expect(t, fmt.Sprintf("with %b of %v undone", undone, written), p.after)
	}
}

func TestFilesUnderOurNamesAreReplaced(t *testing.T) {
	p := newProject(t, nil)
	for _, name := range p.written() {
		if !strings.Contains(name, "zz_generated") {
			continue
		}
		content := p.after[name]
		for _, damaged := range []string{"", "package mine\n", "<<<<<<< HEAD\n" + content + "=======\n>>>>>>> other\n", content + "var added int\n"} {
			gentest.Files{name: damaged}.Write(t, p.dir)
			// Writers need the API packages, which go list must find behind the damaged one.
			withWriters := p.inPlace(t)
			withWriters.Writers = true
			generate(t, withWriters)
			p.run(t)
			p.expect(t, fmt.Sprintf("with %s as %.60q", name, damaged), p.after)
		}
	}
}

func TestCleanRestoresLostPlaceholders(t *testing.T) {
	p := newProject(t, nil)
	gentest.Must(t, os.Remove(filepath.Join(p.dir, typed, "generated_expansion.go")))
	p.clean(t)
	p.expect(t, "after --clean", p.before)
}

func (p *project) clean(t testing.TB) {
	t.Helper()
	for _, opts := range []generators.Options{p.inPlace(t), p.wrapper(t)} {
		opts.Clean = true
		apply(t, opts)
	}
}

func TestWindowsCheckout(t *testing.T) {
	windows := func(files gentest.Files) {
		for name, content := range files {
			if strings.HasSuffix(name, ".go") {
				files[name] = "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")
			}
		}
	}
	unix, p := newProject(t, nil), newProject(t, windows)
	want := maps.Clone(unix.after)
	windows(want)
	checkedOut := maps.Clone(want)
	for name := range want {
		if _, existed := unix.before[name]; !existed {
			want[name] = unix.after[name]
		}
	}
	p.expect(t, "after the first run", want)

	checkedOut.Write(t, p.dir)
	p.run(t)
	p.expect(t, "once git has converted the output too", checkedOut)
	p.clean(t)
	p.expect(t, "after --clean", p.before)
}

func TestUnchangedFilesAreNotTouchedAndModesAreKept(t *testing.T) {
	p := newProject(t, nil)
	stub, methods := filepath.Join(p.dir, typed, "widget_expansion.go"), filepath.Join(p.dir, typed, "zz_generated.retry.go")
	long := time.Unix(1e9, 0)
	gentest.Must(t, os.Chtimes(stub, long, long))
	gentest.Must(t, os.Chmod(methods, 0o444))
	opts := p.inPlace(t)
	opts.Include = []string{"Widget"}
	if changes := apply(t, opts); len(changes) != 4 {
		t.Errorf("changed:\n%s", tree.Diff(changes))
	}
	if info, err := os.Stat(stub); err != nil || !info.ModTime().Equal(long) {
		t.Errorf("the stub was written again (%v)", err)
	}
	if info, err := os.Stat(methods); err != nil || info.Mode().Perm() != 0o444 {
		t.Errorf("the mode was not kept (%v)", err)
	}
}

func TestYearFollowsWhatIsThere(t *testing.T) {
	p := newProject(t, nil)
	for _, tc := range []struct {
		opts generators.Options
		file string
	}{{p.inPlace(t), typed + "zz_generated.retry.go"}, {p.wrapper(t), "kube/zz_generated.retry.go"}} {
		tc.opts.HeaderFile = filepath.Join(p.dir, "header.txt")
		firstLine := func(header string) string {
			gentest.Files{"header.txt": header}.Write(t, p.dir)
			apply(t, tc.opts)
			line, _, _ := strings.Cut(gentest.Snapshot(t, p.dir)[tc.file], "\n")
			return line
		}
		if got, want := firstLine("(c) YEAR"), fmt.Sprint("// (c) ", time.Now().UTC().Year()); got != want {
			t.Errorf("at first: got %q, want %q", got, want)
		}
		firstLine("(c) 1999")
		if got := firstLine("(c) YEAR"); got != "// (c) 1999" {
			t.Errorf("years later: got %q", got)
		}
	}
}

func TestRefusedFiles(t *testing.T) {
	for _, tc := range []struct {
		file, want string
		create     func(path string) error
	}{
		{"big.go", "big.go: is larger than the limit of 16 MiB", func(path string) error { return os.WriteFile(path, make([]byte, 16<<20+1), 0o644) }},
		{"ZZ_Generated.retry.go", "ZZ_Generated.retry.go: differs only in case", func(path string) error { return os.WriteFile(path, []byte("package v1\n"), 0o644) }},
		{"dangling.go", "dangling.go: cannot be read", func(path string) error { return os.Symlink("nowhere", path) }},
		{"zz_generated.retry.go", "retry.go: is a symbolic link", func(path string) error { return os.Symlink("nowhere.txt", path) }},
		{"zz_generated.retry.go", "retry.go: is not a regular file", func(path string) error { return os.Mkdir(path, 0o755) }},
	} {
		p := &project{dir: gentest.NewProject(t, gentest.Clientset(t, "basic"))}
		gentest.Files{typed + "nowhere.txt": ""}.Write(t, p.dir)
		gentest.Must(t, tc.create(filepath.Join(p.dir, typed, tc.file)))
		if _, _, err := generators.Generate(p.inPlace(t)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %v, want %s", err, tc.want)
		}
	}
}

// FuzzGenerate replaces one file of a clientset. A run must refuse it with a
// position, or write Go and then be content.
func FuzzGenerate(f *testing.F) {
	p := newProject(f, nil)
	names := []string{"versioned/clientset.go", typed + "example_client.go", typed + "widget.go", typed + "generated_expansion.go", typed + "fake/fake_widget.go"}
	for i, name := range names {
		f.Add(uint8(i), p.before[name])
	}
	f.Add(uint8(2), "package v1; type WidgetsGetter interface{ Widgets() WidgetInterface }; type WidgetInterface interface{ WidgetInterface }")
	f.Fuzz(func(t *testing.T, file uint8, content string) {
		t.Setenv("GOPROXY", "off") // A made-up import must not be looked up.
		gentest.Must(t, os.RemoveAll(filepath.Join(p.dir, "versioned")))
		p.before.Under("versioned").Write(t, p.dir)
		gentest.Files{names[int(file)%len(names)]: content}.Write(t, p.dir)
		for _, opts := range []generators.Options{p.wrapper(t), p.inPlace(t)} {
			changes, _, err := generators.Generate(opts)
			if err != nil {
				if !strings.Contains(err.Error(), p.dir) || strings.Contains(err.Error(), "bug") {
					t.Fatalf("the error has no position, or is our own fault: %v", err)
				}
				continue
			}
			gentest.Must(t, tree.Apply(changes))
			for _, file := range changes {
				_, err := parser.ParseFile(token.NewFileSet(), file.Path, nil, 0)
				gentest.Must(t, err)
			}
			expectUpToDate(t, opts)
		}
	})
}
