package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

const loopback = "127.0.0.1"

// access is how clients reach the server: its address, certificate and token.
type access struct {
	dir      string
	config   *rest.Config
	listener net.Listener
}

func kubeconfigPath(dir string) string { return filepath.Join(dir, "kubeconfig") }

func (a *access) certFile() string  { return filepath.Join(a.dir, "server.crt") }
func (a *access) keyFile() string   { return filepath.Join(a.dir, "server.key") }
func (a *access) tokenFile() string { return filepath.Join(a.dir, "tokens.csv") }

// loadOrCreateAccess reuses what an earlier run left in dir, so that clients
// carry on across a restart.
func loadOrCreateAccess(dir string) (*access, error) {
	a := &access{dir: dir}
	if _, err := os.Stat(kubeconfigPath(dir)); err != nil {
		if err := a.create(); err != nil {
			return nil, err
		}
	}
	var err error
	if a.config, err = clientcmd.BuildConfigFromFlags("", kubeconfigPath(dir)); err != nil || a.listener != nil {
		return a, err
	}
	address, err := url.Parse(a.config.Host)
	if err != nil {
		return nil, err
	}
	a.listener, err = net.Listen("tcp", net.JoinHostPort(loopback, address.Port()))
	return a, err
}

func (a *access) create() (err error) {
	if a.listener, err = net.Listen("tcp", loopback+":0"); err != nil {
		return err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	token := rand.Text()
	const name = "test"
	return errors.Join(
		os.WriteFile(a.certFile(), certificate, 0o600),
		os.WriteFile(a.keyFile(), key, 0o600),
		os.WriteFile(a.tokenFile(), fmt.Appendf(nil, "%s,admin,admin,system:masters\n", token), 0o600),
		clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + a.listener.Addr().String(), CertificateAuthorityData: certificate}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
			Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
			CurrentContext: name,
		}, kubeconfigPath(a.dir)),
	)
}
