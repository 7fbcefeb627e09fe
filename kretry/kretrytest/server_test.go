package kretrytest_test

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

// The package test/fakes compares the rules themselves with a real server's. These
// tests are of what only a fake has.

var subject = metav1.ObjectMeta{Namespace: "ns", Name: "subject"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSeededObjectsAreReadyForAnInformer(t *testing.T) {
	seed := &corev1.Pod{ObjectMeta: subject, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	clientset := fake.NewClientset(seed)
	kretrytest.Enforce(clientset)
	list, err := clientset.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
	must(t, err)
	listed := &list.Items[0]
	if listed.UID == "" || listed.ResourceVersion == "" || listed.Status.Phase != corev1.PodRunning || seed.UID != "" {
		t.Errorf("listed %+v from the seed %+v", listed, seed)
	}
	_, err = clientset.CoreV1().Pods("ns").Update(t.Context(), listed, metav1.UpdateOptions{})
	must(t, err)
}

func TestASeededVersionIsNeverReused(t *testing.T) {
	seed := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "subject", UID: "u", ResourceVersion: "1"}, Data: map[string]string{}}
	clientset := fake.NewClientset(seed)
	kretrytest.Enforce(clientset)
	maps := clientset.CoreV1().ConfigMaps("ns")
	seed.Data["a"] = "b"
	_, err := maps.Update(t.Context(), seed, metav1.UpdateOptions{})
	must(t, err)
	if _, err = maps.Update(t.Context(), seed, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale update gave %v", err)
	}
	// A built-in kind can be overwritten blindly.
	_, err = maps.Update(t.Context(), &corev1.ConfigMap{ObjectMeta: subject}, metav1.UpdateOptions{})
	must(t, err)
}

func TestAnEditOfTheTrackerRaisesTheGeneration(t *testing.T) {
	clientset := fake.NewSimpleClientset(&corev1.Pod{ObjectMeta: subject})
	kretrytest.Enforce(clientset)
	pods := clientset.CoreV1().Pods("ns")
	pod, err := pods.Get(t.Context(), "subject", metav1.GetOptions{})
	must(t, err)
	for i, edit := range []func(){func() { pod.Status.Message = "edited" }, func() { pod.Spec.Hostname = "edited" }} {
		edit()
		must(t, clientset.Tracker().Update(corev1.SchemeGroupVersion.WithResource("pods"), pod, "ns"))
		pod, err = pods.Get(t.Context(), "subject", metav1.GetOptions{})
		if must(t, err); pod.Generation != int64(1+i) {
			t.Errorf("generation %d after edit %d, want %d", pod.Generation, i, 1+i)
		}
	}
}

func TestAGeneratedNameThatIsTakenIsReplaced(t *testing.T) {
	clientset := fake.NewSimpleClientset()
	kretrytest.Enforce(clientset)
	for range 2 {
		rand.Seed(1) // so that the same suffix comes first
		_, err := clientset.CoreV1().ConfigMaps("ns").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "a-"}}, metav1.CreateOptions{})
		must(t, err)
	}
}

func TestStringDataOfASeedOrARivalGoesIntoData(t *testing.T) {
	clientset := fake.NewSimpleClientset(&corev1.Secret{ObjectMeta: subject, StringData: map[string]string{"seed": "a"}})
	kretrytest.RivalWrite(kretrytest.Enforce(clientset), func(s *corev1.Secret) { s.StringData = map[string]string{"rival": string(s.Data["seed"]) + "b"} })
	client := clientset.CoreV1().Secrets("ns")
	_, err := client.Patch(t.Context(), "subject", types.JSONPatchType, []byte(`[{"op":"test","path":"/data/rival","value":"YWI="},{"op":"test","path":"/stringData","value":null}]`), metav1.PatchOptions{})
	must(t, err)
}

func TestEachApplyIsOneWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientset := fake.NewClientset()
		kretrytest.Enforce(clientset)
		maps := clientset.CoreV1().ConfigMaps("ns")
		w := startWatch(t, clientset, metav1.ListOptions{})
		// Nothing is forced, so this fails if the manager has lost its field.
		apply := func(manager, value string, dryRun ...string) (*corev1.ConfigMap, error) {
			config := corev1apply.ConfigMap("subject", "ns").WithData(map[string]string{"key": value})
			return maps.Apply(t.Context(), config, metav1.ApplyOptions{FieldManager: manager, DryRun: dryRun})
		}
		held, err := apply("owner", "1")
		must(t, err)
		_, err = apply("owner", "dry", metav1.DryRunAll)
		must(t, err)
		for range 2 {
			time.Sleep(time.Minute)
			_, err = apply("owner", "2")
			must(t, err)
		}
		if _, err := apply("other", "3"); !apierrors.IsConflict(err) {
			t.Errorf("applying another manager's field gave %v", err)
		}
		if _, err := maps.Update(t.Context(), held, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
			t.Errorf("a stale update gave %v", err)
		}
		wantEvents(t, w, "ADDED 1", "MODIFIED 2")
	})
}

func TestApplyOnAFakeWithoutFieldOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientset := fake.NewSimpleClientset(configMap("a", "seeded"))
		kretrytest.Enforce(clientset)
		w := startWatch(t, clientset, metav1.ListOptions{})
		apply := func(name string) error {
			config := corev1apply.ConfigMap(name, "ns").WithData(map[string]string{"key": "applied"})
			_, err := clientset.CoreV1().ConfigMaps("ns").Apply(t.Context(), config, metav1.ApplyOptions{FieldManager: "test"})
			return err
		}
		must(t, apply("a"))
		must(t, apply("a"))
		if err := apply("missing"); !apierrors.IsNotFound(err) {
			t.Errorf("applying a missing object gave %v", err)
		}
		wantEvents(t, w, "ADDED seeded", "MODIFIED applied")
	})
}

func TestASeededPodKeepsItsGracePeriod(t *testing.T) {
	seed := &corev1.Pod{ObjectMeta: subject}
	seed.DeletionTimestamp, seed.DeletionGracePeriodSeconds = ptr.To(metav1.Now()), ptr.To[int64](30)
	clientset := fake.NewSimpleClientset(seed)
	kretrytest.Enforce(clientset)
	pods := clientset.CoreV1().Pods("ns")
	seed.Status.Phase = corev1.PodSucceeded
	_, err := pods.UpdateStatus(t.Context(), seed, metav1.UpdateOptions{})
	must(t, err)
	must(t, pods.Delete(t.Context(), "subject", metav1.DeleteOptions{}))
	must(t, pods.Delete(t.Context(), "subject", *metav1.NewDeleteOptions(0)))
	if _, err := pods.Get(t.Context(), "subject", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("after a deletion with no grace period, a read gave %v", err)
	}
}

func TestFieldSelectors(t *testing.T) {
	pod := func(name string, spec corev1.PodSpec) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Spec: spec}
	}
	clientset := fake.NewSimpleClientset(pod("a", corev1.PodSpec{NodeName: "node", HostNetwork: true}), pod("b", corev1.PodSpec{}))
	kretrytest.Enforce(clientset)
	for selector, want := range map[string]string{
		"spec.nodeName=node": "a", "spec.nodeName=": "b", "spec.nodeName!=": "a", "spec.nodeName=other": "",
		"spec.hostNetwork=true": "a", "spec.hostNetwork=false": "b", "metadata.namespace=ns,metadata.name!=c": "ab",
	} {
		list, err := clientset.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: selector})
		must(t, err)
		got := ""
		for _, item := range list.Items {
			got += item.Name
		}
		if got != want {
			t.Errorf("%s selects %q, want %q", selector, got, want)
		}
	}
}

func TestADynamicFake(t *testing.T) {
	seed := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"namespace": "ns", "name": "a"},
	}}
	client := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme(), seed)
	kretrytest.Enforce(client)
	widgets := client.Resource(seed.GroupVersionKind().GroupVersion().WithResource("widgets")).Namespace("ns")
	list, err := widgets.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	held := &list.Items[0]
	status, err := widgets.Get(t.Context(), "a", metav1.GetOptions{}, "status")
	if must(t, err); status.GetUID() != held.GetUID() || status.GetResourceVersion() != held.GetResourceVersion() {
		t.Errorf("the status subresource shows %v, and the list %v", status.Object, held.Object)
	}
	held.Object["spec"] = map[string]any{"size": int64(1<<53 + 1)}
	stored, err := widgets.Update(t.Context(), held, metav1.UpdateOptions{})
	must(t, err)
	if size, _, _ := unstructured.NestedInt64(stored.Object, "spec", "size"); size != 1<<53+1 || stored.GetGeneration() != 2 {
		t.Errorf("stored %v", stored.Object)
	}
	if _, err := widgets.Update(t.Context(), held, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale update gave %v", err)
	}
}

func TestAMetadataFake(t *testing.T) {
	scheme := metadatafake.NewTestScheme()
	must(t, metav1.AddMetaToScheme(scheme))
	client := metadatafake.NewSimpleMetadataClient(scheme, &metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: subject,
	})
	kretrytest.Enforce(client)
	maps := client.Resource(configMaps).Namespace("ns")
	list, err := maps.List(t.Context(), metav1.ListOptions{})
	if must(t, err); len(list.Items) != 1 {
		t.Fatalf("listed %v, want the seed", list.Items)
	}
	patch := []byte(`{"metadata":{"labels":{"a":"b"},"resourceVersion":"` + list.Items[0].ResourceVersion + `"}}`)
	_, err = maps.Patch(t.Context(), "subject", types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	if _, err := maps.Patch(t.Context(), "subject", types.MergePatchType, patch, metav1.PatchOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale patch gave %v", err)
	}
}

func TestOnlySomeKindsHaveAGeneration(t *testing.T) {
	client := dynamicfake.NewSimpleDynamicClient(runtime.NewScheme())
	kretrytest.Enforce(client)
	for name, want := range map[string]int64{
		"services.v1.": 0, "leases.v1.coordination.k8s.io": 0, "deployments.v1.apps": 1,
		"services.v1.serving.knative.dev": 1, "gateways.v1.gateway.networking.k8s.io": 1,
	} {
		resource, _ := schema.ParseResourceArg(name)
		obj := &unstructured.Unstructured{Object: map[string]any{"kind": "Any", "metadata": map[string]any{"name": "a"}}}
		created, err := client.Resource(*resource).Namespace("ns").Create(t.Context(), obj, metav1.CreateOptions{})
		if must(t, err); created.GetGeneration() != want {
			t.Errorf("%s: generation %d, want %d", name, created.GetGeneration(), want)
		}
	}
}
