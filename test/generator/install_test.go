package generator

import (
	"bytes"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

const (
	command    = gentest.RootModule + "/cmd/retry-gen"
	adapterDir = "adapters/controllerruntime"
)

// An installer runs the go command with a module cache of its own, so that the
// made-up releases stay out of the user's. Dependencies come from the user's
// cache, read as a proxy; nothing is asked of the network.
type installer struct {
	modCache, dependencies string
}

func TestInstall(t *testing.T) {
	t.Parallel()
	download(t, gentest.Root())
	usersCache := strings.TrimSpace(gentest.Run(t, ".", "go", "env", "GOMODCACHE"))
	in := installer{modCache: t.TempDir(), dependencies: fileURL(filepath.Join(usersCache, "cache", "download"))}
	download(t, filepath.Join(gentest.Root(), adapterDir))
	source := releaseTree(t)

	t.Run("module zip in a file proxy", func(t *testing.T) {
		const version = "v0.0.1"
		var archive bytes.Buffer
		gentest.Must(t, zip.CreateFromDir(&archive, module.Version{Path: gentest.RootModule, Version: version}, source))
		proxy := t.TempDir()
		gentest.Files{
			"list":            version + "\n",
			version + ".info": `{"Version":"` + version + `"}`,
			version + ".mod":  gentest.Snapshot(t, source)["go.mod"],
			version + ".zip":  archive.String(),
		}.Write(t, filepath.Join(proxy, gentest.RootModule, "@v"))
		in.check(t, version, "GOPROXY="+fileURL(proxy)+","+in.dependencies)
	})

	t.Run("local git URL", func(t *testing.T) {
		if _, err := exec.LookPath("git"); err != nil {
			t.Skip("git is not installed")
		}
		const version = "v0.0.2"
		git := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
		for _, args := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -q -m Release"} {
			gentest.RunWith(t, git, source, "git", strings.Fields(args)...)
		}
		git = append(git, "GOPROXY="+in.dependencies, "GONOPROXY="+gentest.RootModule, "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url."+fileURL(source)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+gentest.RootModule)
		in.checkAdapter(t, git...)
		gentest.RunWith(t, git, source, "git", "tag", version)
		in.check(t, version, git...)
	})
}

func (in installer) environment(more ...string) []string {
	return append([]string{"GOMODCACHE=" + in.modCache, "GOFLAGS=-modcacherw", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=none"}, more...)
}

// checkAdapter installs the adapter from a commit that is no release of it, so
// that its go.mod names a version of the root module that does not exist.
func (in installer) checkAdapter(t *testing.T, env ...string) {
	const adapter = gentest.RootModule + "/" + adapterDir
	dir := t.TempDir()
	gentest.Files{
		"go.mod":  "module " + gentest.ProjectModule + "\n\ngo 1.25.0\n",
		"uses.go": "package project\n\nimport _ \"" + adapter + "\"\n",
	}.Write(t, dir)
	gentest.RunWith(t, in.environment(env...), dir, "go", "get", gentest.RootModule+"@HEAD", adapter+"@HEAD")
	gentest.RunWith(t, in.environment(env...), dir, "go", "list", "-deps", ".")
}

// check installs retry-gen in both ways, into a project that knows only Kubernetes.
func (in installer) check(t *testing.T, version string, env ...string) {
	bin, dir := t.TempDir(), t.TempDir()
	env = append(in.environment(env...), "GOBIN="+bin)
	run := func(program string, args ...string) string {
		t.Helper()
		return gentest.RunWith(t, env, dir, program, args...)
	}
	files := gentest.Clientset(t, "basic")
	files["go.mod"] = "module " + gentest.ProjectModule + "\n\ngo 1.25.0\n\nrequire k8s.io/client-go v0.32.0\n"
	files["generate.go"] = "package project\n\n//go:generate go tool retry-gen ./versioned\n"
	files.Write(t, dir)

	run("go", "get", "-tool", command+"@"+version)
	if out := run("go", "generate", "."); !strings.Contains(out, "files changed: 5") {
		t.Errorf("go generate said %q", out)
	}
	run("go", "get", "./...")

	run("go", "install", command+"@"+version)
	installed := filepath.Join(bin, "retry-gen")
	run(installed, "--verify", gentest.ProjectModule+"/versioned")
	for _, got := range []string{run(installed, "--version"), run("go", "tool", "retry-gen", "--version")} {
		if want := "retry-gen " + version + "\n"; got != want {
			t.Errorf("--version says %q, want %q", got, want)
		}
	}

	// The output is built against the runtime as it was installed, but in the
	// user's module cache, from which Kubernetes is already compiled.
	run("go", "mod", "edit", "-replace", gentest.RootModule+"="+filepath.Join(in.modCache, gentest.RootModule+"@"+version))
	gentest.Run(t, dir, "go", "build", "./...")
}

// releaseTree copies the files that a release of the root module would have.
func releaseTree(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"cmd", "generators", "internal", "kretry", "templates", adapterDir} {
		gentest.Must(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(gentest.Root(), name))))
	}
	for _, name := range []string{"go.mod", "go.sum", "LICENSE"} {
		content, err := os.ReadFile(filepath.Join(gentest.Root(), name))
		gentest.Must(t, err)
		gentest.Files{name: string(content)}.Write(t, dir)
	}
	return dir
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

func TestBuildsForOtherSystems(t *testing.T) {
	t.Parallel()
	for _, system := range [][]string{{"GOOS=windows", "GOARCH=amd64"}, {"GOOS=darwin", "GOARCH=arm64"}} {
		gentest.RunWith(t, system, gentest.Root(), "go", "build", "-o", os.DevNull, command)
	}
}
