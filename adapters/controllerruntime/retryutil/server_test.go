package retryutil_test

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// The tests on a real server are in this module so that they run on the oldest
// controller-runtime too. It cannot import the test module, or the example's types.

var widgetKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas int32 `json:"replicas"`
	} `json:"spec"`
}

func (w *Widget) DeepCopyObject() runtime.Object {
	copied := *w
	w.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Widget `json:"items"`
}

func (l *WidgetList) DeepCopyObject() runtime.Object {
	return &WidgetList{l.TypeMeta, l.ListMeta, slices.Clone(l.Items)}
}

func widgetScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(widgetKind.GroupVersion(), &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, widgetKind.GroupVersion())
	return scheme
}

// startServer runs the test module's API server, which ends when its input does.
func startServer(t *testing.T) *rest.Config {
	root, err := filepath.Abs("../../..")
	must(t, err)
	server := exec.Command("go", "tool", "apiserver", "-dir", t.TempDir(), "-crds", filepath.Join(root, "examples/crd/config/crd"))
	server.Dir, server.Stderr = filepath.Join(root, "test"), t.Output()
	input, err := server.StdinPipe()
	must(t, err)
	output, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() {
		must(t, input.Close())
		must(t, server.Wait())
	})
	kubeconfig, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", strings.TrimSpace(kubeconfig))
	must(t, err)
	config.QPS = -1
	return config
}

// A cluster is a running manager, whose requests are recorded and whose cache can
// be held back.
type cluster struct {
	manager.Manager
	// direct has no cache, and its requests are not recorded.
	direct client.Client
	// frozen is locked while no watch may deliver an event.
	frozen sync.RWMutex

	mu       sync.Mutex
	requests []string
}

func startCluster(t *testing.T) *cluster {
	log.SetLogger(logr.Discard())
	c, config := &cluster{}, startServer(t)
	var err error
	c.direct, err = client.New(config, client.Options{Scheme: widgetScheme()})
	must(t, err)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clusterTransport{c, next} })
	c.Manager, err = manager.New(config, manager.Options{Scheme: widgetScheme(), Metrics: metricsserver.Options{BindAddress: "0"}})
	must(t, err)
	stopped := make(chan error)
	go func() { stopped <- c.Start(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })
	c.GetCache().WaitForCacheSync(t.Context())
	return c
}

// awaitCache waits until the cache has the server's version of obj.
func (c *cluster) awaitCache(t *testing.T, obj client.Object) {
	t.Helper()
	key, live, cached := client.ObjectKeyFromObject(obj), obj.DeepCopyObject().(client.Object), obj.DeepCopyObject().(client.Object)
	must(t, c.direct.Get(t.Context(), key, live))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if c.GetClient().Get(t.Context(), key, cached) == nil && cached.GetResourceVersion() == live.GetResourceVersion() {
			return
		}
	}
	t.Fatalf("the cache never showed %s", key)
}

func (c *cluster) freezeCache(t *testing.T) {
	c.frozen.Lock()
	t.Cleanup(c.frozen.Unlock)
}

// requestsOf returns the methods of the requests for Widgets that do makes.
func (c *cluster) requestsOf(do func()) string {
	take := func() string {
		c.mu.Lock()
		defer c.mu.Unlock()
		methods := strings.Join(c.requests, " ")
		c.requests = nil
		return methods
	}
	take()
	do()
	return take()
}

type clusterTransport struct {
	*cluster
	next http.RoundTripper
}

func (c clusterTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.Contains(req.URL.Path, "/namespaces/") {
		c.mu.Lock()
		c.requests = append(c.requests, req.Method)
		c.mu.Unlock()
	}
	resp, err := c.next.RoundTrip(req)
	if err == nil && req.URL.Query().Has("watch") {
		resp.Body = watchBody{resp.Body, &c.frozen}
	}
	return resp, err
}

type watchBody struct {
	io.ReadCloser
	frozen *sync.RWMutex
}

func (w watchBody) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.frozen.RLock()
	defer w.frozen.RUnlock()
	return n, err
}
