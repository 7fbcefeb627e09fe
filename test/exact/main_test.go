// Package exact_test shows on a real server that a call with no option stores its change,
// no other, and none that rests on a stale object.
package exact_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry"
	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

const name = "subject"

var (
	server       *testserver.Server
	groupVersion = schema.GroupVersion{Group: "exact.example.com", Version: "v1"}
	scheme       = runtime.NewScheme()
)

func TestMain(m *testing.M) {
	scheme.AddKnownTypes(groupVersion, &Machine{}, &MachineList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	testserver.Main(m, &server, "-crds", "testdata")
}

// Machine lacks the field x, which the stored objects have at every level.
type Machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`
}

type Spec struct {
	Size    int64             `json:"size,omitempty"`
	Mode    string            `json:"mode,omitempty"`
	Timeout *metav1.Duration  `json:"timeout,omitempty"`
	Notes   map[string]string `json:"notes,omitempty"`
	Args    []string          `json:"args,omitempty"`
	// Parts have names, and Rules have no key.
	Parts  []Part          `json:"parts,omitempty"`
	Rules  []Part          `json:"rules,omitempty"`
	Values json.RawMessage `json:"values,omitempty"`
	Spare  Older           `json:"spare,omitzero"`
	// The schema lacks Older.Newer.
	Older *Older `json:"older,omitempty"`
}

type Older struct {
	Known string `json:"known,omitempty"`
	Newer string `json:"newer,omitempty"`
}

type Part struct {
	Name   string `json:"name,omitempty"`
	Image  string `json:"image"`
	Limits struct {
		CPU int64 `json:"cpu,omitempty"`
	} `json:"limits"`
}

type Status struct {
	Restarts   int64              `json:"restarts,omitempty"`
	Volume     string             `json:"volume,omitempty"`
	Phase      string             `json:"phase,omitempty"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type MachineList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Machine `json:"items"`
}

func copyOf[T any](original *T) *T {
	data, err := json.Marshal(original)
	copied := new(T)
	if err != nil || json.Unmarshal(data, copied) != nil {
		panic("no JSON")
	}
	return copied
}

func (m *Machine) DeepCopyObject() runtime.Object     { return copyOf(m) }
func (l *MachineList) DeepCopyObject() runtime.Object { return copyOf(l) }

// A fixture is one namespace, and a client whose requests are recorded.
type fixture struct {
	*testing.T
	namespace string
	config    *rest.Config
	typed     *gentype.Client[*Machine]
	// raw shows and stores exactly what it is given, and is not recorded.
	raw dynamic.ResourceInterface

	mu       sync.Mutex
	requests []string
	// denied holds the methods that the client's role lacks.
	denied map[string]string
}

func setUp(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, namespace: testserver.Namespace(), config: server.Config(), denied: map[string]string{}}
	f.raw = dynamic.NewForConfigOrDie(server.Config()).Resource(groupVersion.WithResource("machines")).Namespace(f.namespace)
	f.config.Wrap(f.record)
	f.typed = f.newClient(f.config)
	return f
}

func (f *fixture) newClient(config *rest.Config) *gentype.Client[*Machine] {
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath, config.NegotiatedSerializer = &groupVersion, "/apis", serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	f.must(err)
	return gentype.NewClient("machines", client, runtime.NewParameterCodec(scheme), f.namespace, func() *Machine { return &Machine{} })
}

// record also stands in for RBAC, which this server lacks. test/builtin has the real one.
func (f *fixture) record(next http.RoundTripper) http.RoundTripper {
	return testserver.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		if !strings.Contains(req.URL.Path, "/machines") || req.URL.Query().Has("watch") || req.URL.Query().Has("limit") {
			return next.RoundTrip(req)
		}
		f.mu.Lock()
		f.requests = append(f.requests, req.Method)
		verb := f.denied[req.Method]
		if strings.HasSuffix(req.URL.Path, "/machines") {
			verb = f.denied["LIST"]
		}
		f.mu.Unlock()
		if verb == "" {
			return next.RoundTrip(req)
		}
		body, err := json.Marshal(metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
			Message: `User "limited" cannot ` + verb + ` resource "machines"`, Details: &metav1.StatusDetails{Kind: "machines"},
		})
		return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, err
	})
}

func (f *fixture) deny(verbs ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, verb := range verbs {
		f.denied[strings.ToUpper(verb)] = verb
	}
}

// sent returns the methods of the requests since it was last called.
func (f *fixture) sent() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	methods := strings.Join(f.requests, " ")
	f.requests = nil
	return methods
}

func (f *fixture) wantSent(want string) {
	f.Helper()
	if got := f.sent(); got != want {
		f.Errorf("sent %q, want %q", got, want)
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) mustStore(_ *Machine, err error) {
	f.Helper()
	f.must(err)
}

func (f *fixture) wantReason(err error, want kretry.Reason, mentions string) {
	f.Helper()
	if kretry.ReasonFor(err) != want || !strings.Contains(err.Error(), mentions) {
		f.Errorf("want %q, mentioning %q; got %q: %v", want, mentions, kretry.ReasonFor(err), err)
	}
}

func (f *fixture) parse(data string) (content map[string]any) {
	f.Helper()
	f.must(utiljson.Unmarshal([]byte(data), &content))
	return content
}

// create stores an object with these top-level members.
func (f *fixture) create(members string) *Machine {
	f.Helper()
	obj := &unstructured.Unstructured{Object: f.parse("{" + members + "}")}
	obj.SetGroupVersionKind(groupVersion.WithKind("Machine"))
	obj.SetName(name)
	_, err := f.raw.Create(f.Context(), obj, metav1.CreateOptions{})
	f.must(err)
	return f.live()
}

// rival merges these members into the object, or into its status.
func (f *fixture) rival(members string) {
	f.Helper()
	var subresource []string
	if strings.HasPrefix(members, `"status"`) {
		subresource = []string{"status"}
	}
	_, err := f.raw.Patch(f.Context(), name, types.MergePatchType, []byte("{"+members+"}"), metav1.PatchOptions{}, subresource...)
	f.must(err)
}

func (f *fixture) remove() { f.must(f.raw.Delete(f.Context(), name, metav1.DeleteOptions{})) }

func (f *fixture) exists() bool {
	_, err := f.raw.Get(f.Context(), name, metav1.GetOptions{})
	return err == nil
}

func (f *fixture) stored() *unstructured.Unstructured {
	f.Helper()
	obj, err := f.raw.Get(f.Context(), name, metav1.GetOptions{})
	f.must(err)
	return obj
}

func (f *fixture) live() *Machine {
	f.Helper()
	data, err := f.stored().MarshalJSON()
	f.must(err)
	var m Machine
	f.must(json.Unmarshal(data, &m))
	return &m
}

func (f *fixture) wantStored(section, want string) {
	f.Helper()
	got, _ := json.Marshal(f.stored().Object[section])
	if canonical, _ := json.Marshal(f.parse(want)); !bytes.Equal(got, canonical) {
		f.Errorf("the %s is\n%s, want\n%s", section, got, canonical)
	}
}

func (f *fixture) eventually(holds func() bool) {
	f.Helper()
	f.must(wait.PollUntilContextTimeout(f.Context(), 2*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }))
}

func do(edit func(*Machine)) func(*Machine) error {
	return func(m *Machine) error { edit(m); return nil }
}

var grow = do(func(m *Machine) { m.Spec.Size++ })
