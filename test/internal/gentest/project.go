// Package gentest makes throwaway projects for the generator's tests.
package gentest

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/mod/modfile"
	"golang.org/x/tools/txtar"
)

const (
	// RootModule is the path of the module that holds the generator.
	RootModule = "github.com/retry-gen/retry-gen"
	// ProjectModule is the module path of the recorded clientsets.
	ProjectModule = "example.com/project"
)

// Files maps slash-separated relative paths to content.
type Files map[string]string

// Root returns the directory of RootModule.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Must fails the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ClientsetPath returns the archive of a recorded clientset.
func ClientsetPath(name string) string {
	return filepath.Join(Root(), "test", "generator", "testdata", "clientsets", name+".txtar")
}

// Clientset returns a recorded project: API types in apis/, and in versioned/
// what client-gen made of them.
func Clientset(t testing.TB, name string) Files {
	t.Helper()
	archive, err := txtar.ParseFile(ClientsetPath(name))
	Must(t, err)
	return FromArchive(archive)
}

// FromArchive returns the files of an archive.
func FromArchive(archive *txtar.Archive) Files {
	files := Files{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

// WriteArchive records files, in the order of their names, as the archive at path.
func WriteArchive(t testing.TB, path string, comment []byte, files Files) {
	t.Helper()
	archive := &txtar.Archive{Comment: comment}
	for _, name := range files.Names() {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(files[name])})
	}
	Must(t, os.WriteFile(path, txtar.Format(archive), 0o644))
}

// Module returns go.mod and go.sum for a module that requires this checkout,
// and all else as the module in template does. With the same versions, nothing
// is downloaded or compiled twice.
func Module(t testing.TB, modulePath, template string) Files {
	t.Helper()
	goMod, err := os.ReadFile(filepath.Join(template, "go.mod"))
	Must(t, err)
	goSum, err := os.ReadFile(filepath.Join(template, "go.sum"))
	Must(t, err)
	file, err := modfile.Parse("go.mod", goMod, nil)
	Must(t, err)
	for _, replace := range file.Replace {
		if replace.New.Version == "" {
			Must(t, file.AddReplace(replace.Old.Path, "", filepath.Join(template, replace.New.Path), ""))
		}
	}
	Must(t, file.AddModuleStmt(modulePath))
	Must(t, file.AddRequire(RootModule, "v0.0.0"))
	Must(t, file.AddReplace(RootModule, "", Root(), ""))
	file.Cleanup()
	return Files{"go.mod": string(modfile.Format(file.Syntax)), "go.sum": string(goSum)}
}

// NewProject writes a module with the files into a temporary directory.
func NewProject(t testing.TB, files Files) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	Module(t, ProjectModule, Root()).Write(t, dir)
	files.Write(t, dir)
	return dir
}

// Write writes the files below dir.
func (f Files) Write(t testing.TB, dir string) {
	t.Helper()
	for name, content := range f {
		file := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		Must(t, os.WriteFile(file, []byte(content), 0o644))
	}
}

// Names returns the paths in order.
func (f Files) Names() []string {
	return slices.Sorted(maps.Keys(f))
}

// Under returns the files below the directory prefix, with their whole paths.
func (f Files) Under(prefix string) Files {
	under := maps.Clone(f)
	maps.DeleteFunc(under, func(name, _ string) bool { return !strings.HasPrefix(name, prefix+"/") })
	return under
}

// Diff shows how got differs from f, or returns "".
func (f Files) Diff(got Files) string {
	all := maps.Clone(f)
	maps.Copy(all, got)
	var out strings.Builder
	for _, name := range all.Names() {
		want, wanted := f[name]
		have, present := got[name]
		switch {
		case !wanted:
			out.WriteString("unexpected: " + name + "\n")
		case !present:
			out.WriteString("missing: " + name + "\n")
		default:
			out.Write(diff.Diff(path.Join("want", name), []byte(want), path.Join("got", name), []byte(have)))
		}
	}
	return out.String()
}

// Snapshot reads the files below dir. An empty directory shows as "dir/".
func Snapshot(t testing.TB, dir string) Files {
	t.Helper()
	files := Files{}
	tree := os.DirFS(dir)
	Must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			if entries, _ := fs.ReadDir(tree, name); len(entries) == 0 && name != "." {
				files[name+"/"] = ""
			}
		case entry.Type().IsRegular():
			var content []byte
			content, err = fs.ReadFile(tree, name)
			files[name] = string(content)
		}
		return err
	}))
	return files
}

// Run runs a program in dir, outside any workspace, and returns its output.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	return RunWith(t, nil, dir, program, args...)
}

// RunWith is [Run] with more environment variables.
func RunWith(t testing.TB, env []string, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(cmd.Environ(), []string{"GOWORK=off"}, env)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// ClientGen returns the path of the client-gen that the module in dir requires.
func ClientGen(t testing.TB, dir string) string {
	t.Helper()
	return strings.TrimSpace(Run(t, dir, "go", "tool", "-n", "client-gen"))
}

// ClientGenArgs are the arguments that make versioned/ of a project's apis/.
func ClientGenArgs(more ...string) []string {
	return append([]string{
		"--go-header-file", "hack/boilerplate.go.txt", "--input-base", ProjectModule + "/apis",
		"--clientset-name", "versioned", "--output-dir", ".", "--output-pkg", ProjectModule,
	}, more...)
}
