package bench_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
	"github.com/retry-gen/retry-gen/test/internal/widgets"
)

const userWithoutPatch = "without-patch"

// BenchmarkKube has one goroutine write on the kube-apiserver in KUBEBUILDER_ASSETS, which
// has the built-in kinds and RBAC. Without the patch verb, a call puts the stored JSON.
func BenchmarkKube(b *testing.B) {
	server := testserver.Start(b, testserver.KubeAPIServer()...)
	version, err := discovery.NewDiscoveryClientForConfigOrDie(server.Config()).ServerVersion()
	must(b, err)
	fmt.Printf("go: %s\ncores: %d\nkube-apiserver: %s\n", runtime.Version(), runtime.GOMAXPROCS(0), version)
	grantAllButPatch(b, server)
	for _, tc := range []struct {
		title string
		load  load
	}{
		{"Deployment", load{kind: deployment}},
		{"ConfigMap", load{kind: largeConfigMap}},
		{"Widget,no-patch", load{kind: widget, withoutPatch: true}},
		{"Deployment,no-patch", load{kind: deployment, withoutPatch: true}},
	} {
		b.Run(tc.title, func(b *testing.B) {
			tc.load.writers, tc.load.namespace = 1, server.CreateNamespace
			peer, ours := tc.load.kind.methods()
			newTrial(b, server, tc.load, ours).run(500 * time.Millisecond) // warms the server up for this kind
			comparison{load: tc.load, total: 10 * time.Second}.run(b, server, peer, ours)
		})
	}
}

func grantAllButPatch(b *testing.B, server *testserver.Server) {
	rbac, meta := rbacv1client.NewForConfigOrDie(server.Config()), metav1.ObjectMeta{Name: userWithoutPatch}
	_, err := rbac.ClusterRoles().Create(b.Context(), &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"*"}, Resources: []string{"widgets", "deployments"}, Verbs: []string{"get", "update"}},
	}}, metav1.CreateOptions{})
	must(b, err)
	_, err = rbac.ClusterRoleBindings().Create(b.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: userWithoutPatch}},
	}, metav1.CreateOptions{})
	must(b, err)

	// The authorizer learns of a role through a watch.
	config := server.Config()
	config.Impersonate.UserName = userWithoutPatch
	client := widgets.Clientset(b, config).ExampleV1().Widgets(metav1.NamespaceDefault)
	must(b, wait.PollUntilContextTimeout(b.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.Get(ctx, "missing", metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	}))
}
