package testserver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// KubeAPIServer returns the arguments with which Main or Start runs a real
// kube-apiserver, which has the built-in kinds, RBAC and admission. It ends the
// process if there is none.
func KubeAPIServer() []string {
	binary := filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-apiserver")
	if _, err := os.Stat(binary); err != nil || !filepath.IsAbs(binary) {
		fmt.Fprintln(os.Stderr, "These tests need a kube-apiserver: set KUBEBUILDER_ASSETS to the absolute path of the directory that holds one. See CONTRIBUTING.md.")
		os.Exit(1)
	}
	return []string{"-kube-apiserver", binary}
}

// CreateNamespace makes a namespace on a kube-apiserver, and returns its name.
func (s *Server) CreateNamespace(t testing.TB) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace()}}
	if _, err := corev1client.NewForConfigOrDie(s.Config()).Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	return namespace.Name
}
