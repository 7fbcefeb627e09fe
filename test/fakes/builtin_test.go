//go:build builtin

package fakes_test

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

func init() {
	serverFlags = []string{"-kube-apiserver", filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-apiserver")}
	prepareNamespace = func(t *testing.T, name string) {
		namespaces := kubernetes.NewForConfigOrDie(server.Config()).CoreV1().Namespaces()
		_, err := namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		must(t, err)
	}
}

func TestBuiltInKinds(t *testing.T) {
	compareFamily(t, family{
		file: "testdata/builtin.yaml", addToScheme: fake.AddToScheme, applies: true,
		newFake: func() clienttesting.FakeClient { return fake.NewClientset() },
	})
}
