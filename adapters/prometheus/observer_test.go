package prometheus_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	promretry "github.com/retry-gen/retry-gen/adapters/prometheus"
	"github.com/retry-gen/retry-gen/kretry"
)

type object = metav1.PartialObjectMetadata

// conflictOnce is a client whose first write meets a conflict.
type conflictOnce struct{ writes int }

func (*conflictOnce) Get(context.Context, string, metav1.GetOptions) (*object, error) {
	return &object{}, nil
}

func (c *conflictOnce) Update(_ context.Context, obj *object, _ metav1.UpdateOptions) (*object, error) {
	if c.writes++; c.writes == 1 {
		return nil, apierrors.NewConflict(schema.GroupResource{}, obj.Name, errors.New("modified"))
	}
	return obj, nil
}

func (c *conflictOnce) Delete(ctx context.Context, _ string, _ metav1.DeleteOptions) error {
	_, err := c.Update(ctx, &object{}, metav1.UpdateOptions{})
	return err
}

func ExampleNewObserver() {
	registry := prometheus.NewRegistry()
	observer, err := promretry.NewObserver(registry)
	if err != nil {
		log.Fatal(err)
	}
	ctx := kretry.NewContext(context.Background(), kretry.WithObserver(observer))

	_, err = kretry.Update(ctx, &conflictOnce{}, "web", func(obj *object) error {
		obj.Labels = map[string]string{"tier": "gold"}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}

	families, _ := registry.Gather()
	for _, family := range families {
		if series := family.Metric[0]; series.Counter != nil {
			outcome := series.Label[1]
			fmt.Println(family.GetName(), outcome.GetName(), outcome.GetValue(), series.Counter.GetValue())
		}
	}
	// Output:
	// kretry_calls_total result updated 1
	// kretry_retries_total reason conflict 1
}

func TestSaveAndDeleteAreCounted(t *testing.T) {
	save := func(ctx context.Context, was, wanted string) {
		before := &object{ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"tier": was}}}
		edited := before.DeepCopy()
		edited.Labels["tier"] = wanted
		_, _ = kretry.Save(ctx, &labelled{tier: "silver"}, before, edited)
	}
	remove := func(ctx context.Context, verdict error) {
		_, _ = kretry.Delete(ctx, &conflictOnce{}, "web", func(*object) error { return verdict })
	}
	for title, tc := range map[string]struct {
		call func(context.Context)
		want []string
	}{
		"a Save": {func(ctx context.Context) { save(ctx, "silver", "gold") },
			[]string{"calls_total updated update", "retries_total conflict update"}},
		"a Save of no edit":         {func(ctx context.Context) { save(ctx, "silver", "silver") }, []string{"calls_total unchanged update"}},
		"a Save of a rival's label": {func(ctx context.Context) { save(ctx, "bronze", "gold") }, []string{"calls_total conflict update"}},
		"a Delete": {func(ctx context.Context) { remove(ctx, nil) },
			[]string{"calls_total deleted delete", "retries_total conflict delete"}},
		"a Delete that keeps the object": {func(ctx context.Context) { remove(ctx, kretry.ErrSkip) }, []string{"calls_total unchanged delete"}},
	} {
		t.Run(title, func(t *testing.T) {
			registry := prometheus.NewPedanticRegistry()
			observer, err := promretry.NewObserver(registry)
			if err != nil {
				t.Fatal(err)
			}
			tc.call(kretry.NewContext(t.Context(), kretry.WithObserver(observer)))
			if got := counters(t, registry); !slices.Equal(got, tc.want) {
				t.Errorf("counted %q, want %q", got, tc.want)
			}
		})
	}
}

// labelled is a conflictOnce whose object has a label.
type labelled struct {
	conflictOnce
	tier string
}

func (c *labelled) Get(_ context.Context, name string, _ metav1.GetOptions) (*object, error) {
	return &object{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "2", Labels: map[string]string{"tier": c.tier}}}, nil
}

// counters gives the name, the result or reason, and the verb of each counter.
func counters(t *testing.T, registry *prometheus.Registry) (found []string) {
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, series := range family.Metric {
			if series.Counter == nil {
				continue
			}
			labels := map[string]string{}
			for _, label := range series.Label {
				labels[label.GetName()] = label.GetValue()
			}
			found = append(found, strings.TrimPrefix(family.GetName(), "kretry_")+" "+labels["result"]+labels["reason"]+" "+labels["verb"])
		}
	}
	return found
}

func TestSeriesDoNotGrowWithObjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewPedanticRegistry()
		observer, err := promretry.NewObserver(registry)
		if err != nil {
			t.Fatal(err)
		}
		slow := func(*object) error {
			time.Sleep(3 * time.Second)
			return nil
		}
		for i := range 100 {
			if _, err := kretry.Update(t.Context(), &conflictOnce{}, fmt.Sprint("web-", i), slow, kretry.WithObserver(observer)); err != nil {
				t.Fatal(err)
			}
		}
		families, err := registry.Gather()
		if err != nil || len(families) != 2 || len(families[0].Metric) != 1 || len(families[1].Metric) != 1 {
			t.Fatalf("want one series of durations and one of calls, got %v, %v", families, err)
		}
		if h := families[0].Metric[0].Histogram; h.GetSampleCount() != 100 || h.GetSampleSum() != 300 {
			t.Errorf("%d calls took %vs, want 100 and 300s", h.GetSampleCount(), h.GetSampleSum())
		}
	})
}

func TestMetricsFollowPrometheusConventions(t *testing.T) {
	registry := prometheus.NewRegistry()
	observer, err := promretry.NewObserver(registry)
	if err != nil {
		t.Fatal(err)
	}
	observer.Retry(t.Context(), kretry.Call{}, kretry.RetryEvent{})
	observer.End(t.Context(), kretry.Call{}, kretry.EndEvent{})
	if problems, err := testutil.GatherAndLint(registry); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func TestRegistration(t *testing.T) {
	if _, err := promretry.NewObserver(nil); err == nil || !strings.Contains(err.Error(), "pass a registry") {
		t.Errorf("no registry: %v", err)
	}

	registry := prometheus.NewRegistry()
	forCluster := func(name string) error {
		_, err := promretry.NewObserver(prometheus.WrapRegistererWith(prometheus.Labels{"cluster": name}, registry))
		return err
	}
	if err := errors.Join(forCluster("east"), forCluster("west")); err != nil {
		t.Errorf("different constant labels: %v", err)
	}
	if err := forCluster("east"); !errors.As(err, &prometheus.AlreadyRegisteredError{}) || !strings.Contains(err.Error(), "share the observer") {
		t.Errorf("twice: %v", err)
	}
}
