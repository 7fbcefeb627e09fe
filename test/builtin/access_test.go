//go:build builtin

package builtin_test

import (
	"crypto/ed25519"
	"crypto/x509/pkix"
	"errors"
	"regexp"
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

// withRole returns the client of a user who has only these rules, which must
// allow an update of ConfigMaps.
func withRole(t *testing.T, admin *kube.Clientset, namespace string, rules ...rbacv1.PolicyRule) *kube.Clientset {
	ctx, meta := t.Context(), metav1.ObjectMeta{Name: name}
	_, err := admin.RbacV1().Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{})
	must(t, err)
	_, err = admin.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "limited"}},
	}, metav1.CreateOptions{})
	must(t, err)

	config := server.Config()
	config.Impersonate.UserName = "limited"
	limited := kube.New(kubernetes.NewForConfigOrDie(config))
	eventually(t, func() bool {
		_, err := limited.CoreV1().ConfigMaps(namespace).Update(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "missing"}}, metav1.UpdateOptions{})
		return apierrors.IsNotFound(err)
	})
	return limited
}

func onConfigMaps(verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: verbs}
}

// A role that feeds an informer often has list and watch, but not get.
func TestARoleWithoutGetKeepsTheFirstCause(t *testing.T) {
	admin, namespace := setUp(t)
	ctx := t.Context()
	maps := withRole(t, admin, namespace, onConfigMaps("list", "watch", "update", "patch")).CoreV1().ConfigMaps(namespace)
	stale := createConfigMap(t, admin, namespace)
	current, err := maps.UpdateWithRetry(ctx, name, add("a"), kretry.From(stale))
	must(t, err)

	errFromMutate := errors.New("mutate failed")
	returning := func(err error) func(*corev1.ConfigMap) error { return func(*corev1.ConfigMap) error { return err } }
	invalid := func(c *corev1.ConfigMap) error { c.Data["not a key"] = ""; return nil }
	for title, tc := range map[string]struct {
		held    *corev1.ConfigMap
		mutate  func(*corev1.ConfigMap) error
		reason  kretry.Reason
		matches func(error) bool
	}{
		"a conflict":           {stale, add("b"), kretry.ReasonConflict, apierrors.IsConflict},
		"an invalid write":     {current, invalid, kretry.ReasonRejected, apierrors.IsInvalid},
		"mutate's error":       {current, returning(errFromMutate), kretry.ReasonMutateFailed, func(err error) bool { return errors.Is(err, errFromMutate) }},
		"an unchecked no-op":   {current, returning(nil), kretry.ReasonRejected, apierrors.IsForbidden},
		"an unchecked ErrSkip": {current, returning(kretry.ErrSkip), kretry.ReasonRejected, apierrors.IsForbidden},
	} {
		for how, opts := range map[string][]kretry.CallOption{"plain": nil, "NoWait": {kretry.NoWait()}, "IfUnchanged": {kretry.IfUnchanged(tc.held)}} {
			t.Run(title+"/"+how, func(t *testing.T) {
				_, err := maps.UpdateWithRetry(ctx, name, tc.mutate, append(opts, kretry.From(tc.held))...)
				wantReason(t, err, tc.reason)
				if !tc.matches(err) || !regexp.MustCompile(`\bget\b`).MatchString(err.Error()) {
					t.Errorf("want the first cause, and a mention of the missing verb: %v", err)
				}
			})
		}
	}
	wantTokens(t, admin, namespace, "a")
}

func TestARoleThatLacksAVerb(t *testing.T) {
	admin, namespace := setUp(t)
	ctx := t.Context()
	createDeployment(t, admin, namespace)
	createConfigMap(t, admin, namespace)
	limited := withRole(t, admin, namespace, onConfigMaps("get", "update"),
		rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments/scale"}, Verbs: []string{"get", "update"}})
	maps, deployments := limited.CoreV1().ConfigMaps(namespace), limited.AppsV1().Deployments(namespace)
	_, err := maps.UpdateWithRetry(ctx, name, add("a"))
	must(t, err)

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

	_, err = limited.AppsV1().Deployments("default").UpdateScaleWithRetry(ctx, name, scaleUp, kretry.WithCoalescer(kretry.NewCoalescer()))
	if !apierrors.IsForbidden(err) {
		t.Errorf("a scale in another namespace should be forbidden: %v", err)
	}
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
