package generator

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

func TestRunsAtOnceAllSucceed(t *testing.T) {
	t.Parallel()
	program, dir := retryGen(t), gentest.NewProject(t, synthetic(t, 20, 3))
	before := gentest.Snapshot(t, dir)
	gentest.Run(t, dir, program, "./versioned")
	after := gentest.Snapshot(t, dir)
	for range 5 {
		for _, step := range []struct {
			args []string
			want gentest.Files
		}{{[]string{"--clean", "./versioned"}, before}, {[]string{"./versioned"}, after}} {
			var runs sync.WaitGroup
			for range 4 {
				runs.Go(func() {
					cmd := exec.Command(program, step.args...)
					cmd.Dir = dir
					if out, err := cmd.CombinedOutput(); err != nil {
						t.Errorf("%v: %v: %s", step.args, err, out)
					}
				})
			}
			runs.Wait()
			if diff := step.want.Diff(gentest.Snapshot(t, dir)); diff != "" {
				t.Fatalf("after %v:\n%s", step.args, diff)
			}
		}
	}
}

func TestRunsWithoutAWritableHome(t *testing.T) {
	t.Parallel()
	// This version, which code-generator 0.35 requires, makes a cache directory as it is initialised,
	// and logs a line to standard error if it cannot.
	dir := gentest.NewProject(t, nil)
	gentest.Run(t, dir, "go", "mod", "edit", "-require", "golang.org/x/tools@v0.38.0")
	gentest.Run(t, dir, "go", "build", "-mod=mod", command)

	home := filepath.Join(t.TempDir(), "file") // Not even root can make a directory below it.
	gentest.Must(t, os.WriteFile(home, nil, 0o644))
	cmd := exec.Command(filepath.Join(dir, "retry-gen"), "--version")
	cmd.Env = append(cmd.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home, "LocalAppData="+home)
	if out, err := cmd.Output(); err != nil || !regexp.MustCompile(`^retry-gen \S+\n$`).Match(out) {
		t.Errorf("got %q (%v)", out, err)
	}
}

// TestCommittedOutputIsCurrent is the part of "make verify" that needs no other generator.
func TestCommittedOutputIsCurrent(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"examples/crd", "test/internal/wrapped"} {
		dir = filepath.Join(gentest.Root(), dir)
		directives, err := os.ReadFile(filepath.Join(dir, "generate.go"))
		gentest.Must(t, err)
		runs := regexp.MustCompile(`(?m)^//go:generate go tool retry-gen (.*)`).FindAllStringSubmatch(string(directives), -1)
		if len(runs) == 0 {
			t.Errorf("%s does not run retry-gen", dir)
		}
		for _, run := range runs {
			gentest.Run(t, dir, retryGen(t), append(strings.Fields(run[1]), "--verify")...)
		}
	}
}
