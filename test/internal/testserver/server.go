// Package testserver starts cmd/apiserver for tests. The server is a separate
// process, so that -race does not rebuild it and a test can kill it.
package testserver

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Server is a running API server that has the CRDs of examples/crd.
type Server struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	config  *rest.Config
	dir     string
	args    []string
	process *exec.Cmd
	stdin   io.Closer
}

// Root returns the repository's root directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Main is a TestMain that keeps one server in *shared while the tests run. args
// are further flags of cmd/apiserver.
func Main(m *testing.M, shared **Server, args ...string) {
	server, err := start(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	*shared = server
	code := m.Run()
	server.stop()
	os.Exit(code)
}

// Start runs a server for one test, which may kill it.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	server, err := start(args)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.stop)
	return server
}

// Config returns a new configuration with no client-side rate limit.
func (s *Server) Config() *rest.Config {
	config := rest.CopyConfig(s.config)
	config.QPS = -1
	return config
}

// Kill ends the server abruptly, as a crash would.
func (s *Server) Kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// Revive starts a killed server again, with its data and on its port.
func (s *Server) Revive() error {
	binary, err := build()
	if err != nil {
		return err
	}
	s.process = exec.Command(binary, s.args...)
	// The server's etcd client prints each request that a test cancels.
	var complaints strings.Builder
	s.process.Stderr = &complaints
	stdin, errIn := s.process.StdinPipe()
	stdout, errOut := s.process.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return err
	}
	s.stdin = stdin
	if err := s.process.Start(); err != nil {
		return err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		err = errors.Join(err, s.process.Wait())
		return fmt.Errorf("the API server did not start: %w\n%s", err, &complaints)
	}
	s.Kubeconfig = strings.TrimSpace(line)
	return nil
}

func start(args []string) (*Server, error) {
	dir, err := os.MkdirTemp("", "retry-gen-apiserver-")
	if err != nil {
		return nil, err
	}
	// The server removes its directory unless it is killed, so Ctrl-C or a
	// panicking test leaves nothing behind.
	s := &Server{dir: dir, args: append([]string{"-dir", dir, "-crds", filepath.Join(Root(), "examples", "crd", "config", "crd")}, args...)}
	if err = s.Revive(); err == nil {
		s.config, err = clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

func (s *Server) stop() {
	_ = s.stdin.Close()
	_ = s.process.Wait()
	_ = os.RemoveAll(s.dir)
}

// build returns the server's binary from Go's build cache, which makes it once
// for all test packages.
var build = sync.OnceValues(func() (string, error) {
	command := exec.Command("go", "tool", "-n", "apiserver")
	command.Dir, command.Stderr = filepath.Join(Root(), "test"), os.Stderr
	path, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("building the API server: %w", err)
	}
	return strings.TrimSpace(string(path)), nil
})
