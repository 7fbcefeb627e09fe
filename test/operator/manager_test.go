package operator_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/retry-gen/retry-gen/test/internal/testserver"
)

var kubebuilderExample = filepath.Join(testserver.Root(), "examples", "kubebuilder")

// manager is the program in examples/kubebuilder.
type manager struct {
	t       *testing.T
	logFile string
	// requests counts those for one object, and so no watches.
	requests atomic.Int64
}

// startManager runs the program behind a proxy, through which the rival sees its writes.
func startManager(t *testing.T, binary string, rival *rival) *manager {
	dir := t.TempDir()
	m := &manager{t: t, logFile: filepath.Join(dir, "log")}
	config := rival.config()
	upstream, errURL := url.Parse(config.Host)
	transport, errTransport := rest.TransportFor(config)
	roleText, errRead := os.ReadFile(filepath.Join(kubebuilderExample, "config", "rbac", "role.yaml"))
	var role rbacv1.ClusterRole
	must(t, errors.Join(errURL, errTransport, errRead, yaml.Unmarshal(roleText, &role)))
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			m.checkRequest(r.In, role)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(proxy.Close)

	kubeconfig := filepath.Join(dir, "kubeconfig")
	must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}", proxy.URL), 0o600))
	log, err := os.Create(m.logFile)
	must(t, err)
	process := exec.Command(binary, "--kubeconfig", kubeconfig, "--namespace", rival.namespace, "-v", "4")
	process.Stderr = log
	must(t, errors.Join(process.Start(), log.Close()))
	t.Cleanup(func() { must(t, errors.Join(process.Process.Signal(os.Interrupt), process.Wait())) })
	return m
}

var resourcePath = regexp.MustCompile(`^/apis/([^/]+)/v1/namespaces/[^/]+/([^/]+)(/[^/]+)?(/status)?$`)

// checkRequest counts a request, and fails the test if the example's role would not allow it.
func (m *manager) checkRequest(req *http.Request, role rbacv1.ClusterRole) {
	match := resourcePath.FindStringSubmatch(req.URL.Path)
	if match == nil || req.Method == http.MethodGet && match[3] == "" {
		return // discovery, or an informer
	}
	m.requests.Add(1)
	group, resource := match[1], path.Join(match[2], match[4])
	verb := map[string]string{
		http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
	}[req.Method]
	if !slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, group) && slices.Contains(rule.Resources, resource) && slices.Contains(rule.Verbs, verb)
	}) {
		m.t.Errorf("the role does not allow %s %s", req.Method, req.URL.Path)
	}
}

func (m *manager) logged(pattern string) []string {
	log, err := os.ReadFile(m.logFile)
	must(m.t, err)
	return regexp.MustCompile("(?m)"+pattern).FindAllString(string(log), -1)
}

const errorLine = `^E\d{4} .*`

func (w *testNamespace) awaitHeartbeats(n int) {
	w.t.Helper()
	eventually(w.t, "each Widget is ready and has its Heartbeat", func() error {
		widgets, addresses := w.list(), w.allocations()
		if len(widgets) != n || len(addresses) != n {
			return fmt.Errorf("%d Widgets and %d addresses, want %d", len(widgets), len(addresses), n)
		}
		for _, widget := range widgets {
			heartbeat, err := w.heartbeats.Get(w.t.Context(), widget.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			ready := meta.FindStatusCondition(widget.Status.Conditions, "Ready")
			if ready == nil || ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != widget.Generation || len(widget.Finalizers) != 1 ||
				heartbeat.Spec.Holder != addresses[string(widget.UID)] || !metav1.IsControlledBy(heartbeat, &widget) {
				return fmt.Errorf("not yet: %+v and %+v", widget, heartbeat)
			}
		}
		return nil
	})
}

func TestKubebuilderExample(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "manager")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-C", kubebuilderExample, "-o", binary, "./cmd").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for title, test := range map[string]func(*testing.T, *rival, *manager){
		"a rival": testManagerAndARival, "a lasting fight": testManagerReportsALastingFight, "no pool": testManagerWaitsForAPool,
	} {
		t.Run(title, func(t *testing.T) {
			rival := newRival(newTestNamespace(t))
			test(t, rival, startManager(t, binary, rival))
		})
	}
}

func testManagerAndARival(t *testing.T, rival *rival, m *manager) {
	const widgets = 20
	w := rival.testNamespace
	w.createPool("10.0.0.0/24")
	for _, change := range []func(context.Context, string) error{w.create, w.scaleUp} {
		w.forEach(widgets, func(ctx context.Context, name string) error {
			rival.winRaces(name, 2)
			return change(ctx, name)
		})
		w.awaitHeartbeats(widgets)
	}
	for _, widget := range w.list() {
		must(t, rival.kept(&widget.ObjectMeta))
	}
	if conflicts := rival.conflicts.Load(); conflicts < 2*widgets {
		t.Errorf("only %d conflicts: the rival proved nothing", conflicts)
	}

	must(t, w.heartbeats.Delete(t.Context(), widgetName(0), metav1.DeleteOptions{}))
	w.awaitHeartbeats(widgets)

	// Reconciles of older versions may still be running, so this is tried until they have ended.
	eventually(t, "reconciling a settled Widget costs no request", func() error {
		const statusCallEnded = `"Finished".*example.com/v1.Widget" subresource="status".*/widget-001"`
		requests, passes := m.requests.Load(), len(m.logged(statusCallEnded))
		rival.winRaces(widgetName(1), 1)
		rival.strike(t.Context(), widgetName(1))
		eventually(t, "it is reconciled", func() error {
			if len(m.logged(statusCallEnded)) == passes {
				return errors.New("not yet")
			}
			return nil
		})
		if n := m.requests.Load() - requests; n > 0 {
			return fmt.Errorf("%d requests", n)
		}
		return nil
	})

	w.forEach(widgets, w.remove)
	w.awaitHeartbeats(0)
	// The server has no garbage collector.
	if left, err := w.heartbeats.List(t.Context(), metav1.ListOptions{}); err != nil || len(left.Items) > 0 {
		t.Errorf("want no Heartbeat to be left, got %v and %v", left, err)
	}
	if errs := m.logged(errorLine); len(errs) > 0 {
		t.Errorf("the manager logged errors:\n%s", strings.Join(errs, "\n"))
	}
}

func testManagerReportsALastingFight(t *testing.T, rival *rival, m *manager) {
	rival.createPool("10.0.0.0/24")
	// A call loses three or four times, as its first write is from a live or a cached object.
	rival.winRaces("contested", 8)
	must(t, rival.create(t.Context(), "contested"))
	rival.awaitHeartbeats(1)

	quiet, errs := m.logged("Requeueing after a conflict"), m.logged(errorLine)
	if len(quiet) != 1 || len(errs) != 1 || !strings.Contains(errs[0], "the object has been modified") {
		t.Errorf("want one quiet conflict and then one that is logged, got %q and %q", quiet, errs)
	}
}

func testManagerWaitsForAPool(t *testing.T, rival *rival, _ *manager) {
	must(t, rival.create(t.Context(), "early"))
	eventually(t, "the Widget says that it has no address", func() error {
		if conditions := rival.list()[0].Status.Conditions; !meta.IsStatusConditionFalse(conditions, "Ready") {
			return fmt.Errorf("its conditions are %v", conditions)
		}
		return nil
	})
	rival.createPool("10.0.0.0/24")
	rival.awaitHeartbeats(1)
}
