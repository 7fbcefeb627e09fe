// Command apiserver runs a real Kubernetes API server over an embedded etcd, on
// loopback, for the tests and the demo.
//
//	apiserver [flags] [-- command...]
//
// With a command, it runs that with KUBECONFIG set and exits with its status.
// Without one, it prints the kubeconfig's path once it is ready, and serves until
// it is interrupted or its standard input ends, so that it cannot outlive a test.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
)

var (
	stateDir = flag.String("dir", "", "keep the state in this empty `directory`, which is removed on exit; after a kill, resume from it on the same port")
	crdDir   = flag.String("crds", "", "install the CustomResourceDefinitions in this `directory`")
	kubePath = flag.String("kube-apiserver", "", "run this kube-apiserver `binary`, which has the built-in kinds, in place of the embedded server")
)

func main() {
	flag.Parse()
	err := run()
	var exit *exec.ExitError
	switch {
	case errors.As(err, &exit):
		os.Exit(max(exit.ExitCode(), 1))
	case err != nil:
		fmt.Fprintln(os.Stderr, "apiserver:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if flag.NArg() == 0 {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}

	dir := *stateDir
	if dir == "" {
		var err error
		if dir, err = os.MkdirTemp("", "retry-gen-apiserver-"); err != nil {
			return err
		}
	} else if err := checkStateDir(dir); err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Nothing more can be done on the way out.
	log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log))))

	shutDown, err := start(ctx, dir, log)
	defer shutDown()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, tail(log.Name()))
	}
	if flag.NArg() == 0 {
		fmt.Println(kubeconfigPath(dir))
		<-ctx.Done()
		return nil
	}
	command := exec.CommandContext(ctx, flag.Arg(0), flag.Args()[1:]...)
	command.Env = append(os.Environ(), "KUBECONFIG="+kubeconfigPath(dir))
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 5 * time.Second
	return command.Run()
}

// start returns once the server is ready. shutDown is never nil.
func start(ctx context.Context, dir string, log *os.File) (shutDown func(), err error) {
	shutDown = func() {}
	access, err := loadOrCreateAccess(dir)
	if err != nil {
		return shutDown, err
	}
	etcdURL, err := startEtcd(ctx, dir, log)
	if err != nil {
		return shutDown, fmt.Errorf("starting etcd: %w", err)
	}
	ctx, fail := context.WithCancelCause(ctx)
	if *kubePath != "" {
		shutDown, err = startKubeAPIServer(*kubePath, access, etcdURL, log, fail)
	} else {
		err = startEmbedded(access, etcdURL, fail)
	}
	if err != nil {
		return shutDown, fmt.Errorf("starting the API server: %w", err)
	}
	return shutDown, prepare(ctx, access.config, *crdDir)
}

func tail(path string) []byte {
	data, _ := os.ReadFile(path)
	return data[max(0, len(data)-4096):]
}

// checkStateDir refuses a directory of somebody else's, since it will be removed.
func checkStateDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if _, notOurs := os.Stat(filepath.Join(dir, "etcd", "member")); err == nil && len(entries) > 0 && notOurs != nil {
		return fmt.Errorf("%s holds other files; give -dir an empty directory", dir)
	}
	return err
}
