//go:build builtin

package builtin_test

import (
	"crypto/ed25519"
	"crypto/x509/pkix"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/wrapped/kube"
)

func TestARoleThatLacksAVerb(t *testing.T) {
	admin, namespace := setUp(t)
	ctx, meta := t.Context(), metav1.ObjectMeta{Name: name}
	createDeployment(t, admin, namespace)
	_, err := admin.CoreV1().ConfigMaps(namespace).CreateOrUpdateWithRetry(ctx, name, add(""))
	must(t, err)
	_, err = admin.RbacV1().Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "update"}},
		{APIGroups: []string{"apps"}, Resources: []string{"deployments/scale"}, Verbs: []string{"get", "update"}},
	}}, metav1.CreateOptions{})
	must(t, err)
	_, err = admin.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "limited"}},
	}, metav1.CreateOptions{})
	must(t, err)

	config := server.Config()
	config.Impersonate.UserName = "limited"
	limited := kube.New(kubernetes.NewForConfigOrDie(config))
	maps, deployments := limited.CoreV1().ConfigMaps(namespace), limited.AppsV1().Deployments(namespace)
	eventually(t, func() bool {
		_, err := maps.UpdateWithRetry(ctx, name, add("a"))
		return err == nil
	})

	var report kretry.Report
	_, err = maps.UpdateWithRetry(ctx, name, add("a"), kretry.WithPatch(), kretry.WithReport(&report))
	if !apierrors.IsForbidden(err) || report.Attempts != 1 {
		t.Errorf("a patch should be forbidden at once: %v", err)
	}
	if _, err = maps.CreateOrUpdateWithRetry(ctx, "other", add("a")); !apierrors.IsForbidden(err) {
		t.Errorf("a create should be forbidden: %v", err)
	}

	// The role allows the scale without its parent.
	_, err = deployments.UpdateScaleWithRetry(ctx, name, scaleUp)
	must(t, err)
	_, err = deployments.UpdateScaleWithRetry(ctx, "missing", scaleUp)
	wantReason(t, err, kretry.ReasonGone)
}

func TestApproval(t *testing.T) {
	cs, _ := setUp(t)
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	request, err := cert.MakeCSR(key, &pkix.Name{CommonName: name}, nil, nil)
	must(t, err)
	requests := cs.CertificatesV1().CertificateSigningRequests()
	_, err = requests.CreateOrUpdateWithRetry(t.Context(), name, func(r *certificatesv1.CertificateSigningRequest) error {
		r.Spec = certificatesv1.CertificateSigningRequestSpec{Request: request, SignerName: "example.com/signer", Usages: []certificatesv1.KeyUsage{"client auth"}}
		return nil
	})
	must(t, err)
	approved, err := requests.UpdateApprovalWithRetry(t.Context(), name, func(r *certificatesv1.CertificateSigningRequest) error {
		r.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue}}
		return nil
	})
	if must(t, err); len(approved.Status.Conditions) != 1 {
		t.Errorf("got %+v", approved.Status)
	}
}
