//go:build unix

package generator

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/retry-gen/retry-gen/test/internal/gentest"
)

// TestKilledRun kills runs on a clientset the size of Config Connector's, once
// while files are being staged and once while they are being renamed.
func TestKilledRun(t *testing.T) {
	t.Parallel()
	program, dir := retryGen(t), gentest.NewProject(t, synthetic(t, 204, 3))
	before := gentest.Snapshot(t, dir)
	if out := gentest.Run(t, dir, program, "./versioned"); !strings.Contains(out, "files changed: 1224") {
		t.Fatalf("retry-gen said %q", out)
	}
	after := gentest.Snapshot(t, dir)

	for _, phase := range []struct {
		name, sign string
		renaming   bool
	}{{"staging", ".retry-gen-*.tmp", false}, {"renaming", "zz_generated.retry.go", true}} {
		// A kill that comes after its phase shows nothing, so it is tried again.
		for tries, inPhase := 0, false; !inPhase; tries++ {
			if tries == 20 {
				t.Fatalf("no kill came during %s", phase.name)
			}
			gentest.Run(t, dir, program, "--clean", "./versioned")
			killOnSeeing(t, dir, program, "versioned/typed/group0/v1/"+phase.sign)

			staged, renamed := false, false
			for name, content := range gentest.Snapshot(t, dir) {
				switch old, existed := before[name]; {
				case strings.HasSuffix(name, ".tmp"):
					staged = true
				case existed && content == old:
				case content == after[name] && content != "":
					renamed = true
				default:
					t.Errorf("%s is neither old nor new", name)
				}
			}
			inPhase = staged && renamed == phase.renaming
		}
		gentest.Run(t, dir, program, "./versioned")
		if diff := after.Diff(gentest.Snapshot(t, dir)); diff != "" {
			t.Errorf("after a kill while %s, the next run did not mend the tree:\n%s", phase.name, diff)
		}
	}
}

// killOnSeeing starts a run in dir, and kills it once a file matches the pattern.
func killOnSeeing(t *testing.T, dir, program, pattern string) {
	cmd := exec.Command(program, "./versioned")
	cmd.Dir = dir
	gentest.Must(t, cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for len(exited) == 0 {
		if seen, _ := filepath.Glob(filepath.Join(dir, pattern)); len(seen) > 0 {
			_ = cmd.Process.Kill() // It may just have finished.
			break
		}
	}
	t.Logf("on seeing %s: %v", pattern, <-exited)
}

func TestReadOnlyDirectory(t *testing.T) {
	t.Parallel()
	dir := gentest.NewProject(t, gentest.Clientset(t, "basic"))
	before := gentest.Snapshot(t, dir)
	cmd := exec.Command(retryGen(t), "./versioned")
	if os.Geteuid() == 0 {
		cmd = asNobody(t, cmd, dir)
	}
	cmd.Dir = dir

	// The fake's file sorts first, so it has been staged by the time that this fails.
	locked := filepath.Join(dir, "versioned/typed/example/v1")
	gentest.Must(t, os.Chmod(filepath.Join(locked, "fake"), 0o777))
	gentest.Must(t, os.Chmod(locked, 0o555))
	out, _ := cmd.CombinedOutput()
	gentest.Must(t, os.Chmod(locked, 0o755))

	const want = "versioned/typed/example/v1/generated_expansion.go: cannot be changed: permission denied; make sure that its directory is writable"
	if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), want) {
		t.Errorf("got %v: %s", cmd.ProcessState, out)
	}
	if diff := before.Diff(gentest.Snapshot(t, dir)); diff != "" {
		t.Errorf("the tree changed:\n%s", diff)
	}
}

// asNobody makes cmd run as a user whom permissions bind, as they do not root.
func asNobody(t *testing.T, cmd *exec.Cmd, dir string) *exec.Cmd {
	const nobody = 65534
	program, err := os.ReadFile(cmd.Path)
	gentest.Must(t, err)
	copied := filepath.Join(t.TempDir(), "retry-gen")
	// A child forked meanwhile would inherit the open file, and make it busy.
	syscall.ForkLock.RLock()
	err = os.WriteFile(copied, program, 0o755)
	syscall.ForkLock.RUnlock()
	gentest.Must(t, err)
	gentest.Must(t, os.Chmod(filepath.Dir(dir), 0o755))
	cmd = exec.Command(copied, cmd.Args[1:]...)
	// go list needs a build cache that it can write.
	cache := t.TempDir()
	gentest.Must(t, os.Chown(cache, nobody, nobody))
	cmd.Env = append(cmd.Environ(), "HOME="+cache, "GOCACHE="+cache, "GOPATH="+cache, "GOMODCACHE=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd
}
