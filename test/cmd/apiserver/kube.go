package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
)

// startKubeAPIServer runs a kube-apiserver binary. shutDown is never nil.
func startKubeAPIServer(path string, a *access, etcdURL string, log *os.File, fail context.CancelCauseFunc) (shutDown func(), err error) {
	port := a.listener.Addr().(*net.TCPAddr).Port
	if err := a.listener.Close(); err != nil {
		return func() {}, err
	}
	command := exec.Command(path,
		"--etcd-servers="+etcdURL,
		"--bind-address="+loopback, "--advertise-address="+loopback, fmt.Sprint("--secure-port=", port),
		"--endpoint-reconciler-type=none",
		"--tls-cert-file="+a.certFile(), "--tls-private-key-file="+a.keyFile(),
		"--token-auth-file="+a.tokenFile(), "--authorization-mode=RBAC",
		"--service-account-key-file="+a.keyFile(), "--service-account-signing-key-file="+a.keyFile(),
		"--service-account-issuer="+a.config.Host,
		"--service-cluster-ip-range=192.0.2.0/24",
		// No controller runs to create the accounts that this plugin waits for.
		"--disable-admission-plugins=ServiceAccount",
	)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return func() {}, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		fail(fmt.Errorf("kube-apiserver ended: %v", command.Wait())) //nolint:errorlint // Its exit status is not the user's command's.
	}()
	return func() {
		_ = command.Process.Kill()
		<-exited
	}, nil
}
