package kretrytest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/retry-gen/retry-gen/kretry/kretrytest"
)

var configMaps = corev1.SchemeGroupVersion.WithResource("configmaps")

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}, Data: map[string]string{"key": value}}
}

// manySeeds is more than a plain fake's watch can hold.
func manySeeds() []runtime.Object {
	seeds := make([]runtime.Object, 250)
	for i := range seeds {
		seeds[i] = configMap(fmt.Sprint("seed-", i), "seeded")
	}
	return seeds
}

func startWatch(t *testing.T, clientset *fake.Clientset, opts metav1.ListOptions) watch.Interface {
	t.Helper()
	w, err := clientset.CoreV1().ConfigMaps("ns").Watch(t.Context(), opts)
	must(t, err)
	t.Cleanup(w.Stop)
	return w
}

// unread returns all the events that w has to send. It needs a synctest bubble.
func unread(w watch.Interface) (events []watch.Event) {
	for {
		synctest.Wait()
		select {
		case event := <-w.ResultChan():
			events = append(events, event)
		default:
			return events
		}
	}
}

func wantEvents(t *testing.T, w watch.Interface, want ...string) {
	t.Helper()
	var got []string
	for _, event := range unread(w) {
		got = append(got, fmt.Sprint(event.Type, " ", event.Object.(*corev1.ConfigMap).Data["key"]))
	}
	if !slices.Equal(got, want) {
		t.Errorf("events %q, want %q", got, want)
	}
}

func TestReadingSeedsSendsNoEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seeds := manySeeds()
		clientset := fake.NewSimpleClientset(seeds...)
		kretrytest.Enforce(clientset)
		w := startWatch(t, clientset, metav1.ListOptions{})
		wantEvents(t, w, slices.Repeat([]string{"ADDED seeded"}, len(seeds))...)

		_, err := clientset.CoreV1().ConfigMaps("ns").Get(t.Context(), "seed-0", metav1.GetOptions{})
		must(t, err)
		_, err = clientset.CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{})
		must(t, err)
		wantEvents(t, w)
	})
}

func TestAWatchHoldsMoreEventsThanAPlainFakesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seeds := manySeeds()
		clientset := fake.NewSimpleClientset(seeds...)
		kretrytest.Enforce(clientset)
		client := clientset.CoreV1().ConfigMaps("ns")
		list, err := client.List(t.Context(), metav1.ListOptions{})
		must(t, err)
		w := startWatch(t, clientset, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
		var want []string
		for i := range 250 {
			_, err := client.Update(t.Context(), configMap("seed-0", fmt.Sprint(i)), metav1.UpdateOptions{})
			must(t, err)
			want = append(want, fmt.Sprint("MODIFIED ", i))
		}
		must(t, client.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "metadata.name!=seed-0"}))
		wantEvents(t, w, append(want, slices.Repeat([]string{"DELETED seeded"}, len(seeds)-1)...)...)

		w.Stop()
		if _, open := <-w.ResultChan(); open {
			t.Error("a stopped watch sent an event")
		}
	})
}

func TestAWatchThatFallsFarBehindIsClosedAndCanResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const held = 10_000
		clientset := fake.NewSimpleClientset(configMap("a", "seeded"))
		kretrytest.Enforce(clientset)
		w := startWatch(t, clientset, metav1.ListOptions{})
		for i := range held + 2 {
			_, err := clientset.CoreV1().ConfigMaps("ns").Update(t.Context(), configMap("a", fmt.Sprint(i+1)), metav1.UpdateOptions{})
			must(t, err)
		}
		var last *corev1.ConfigMap
		for event := range w.ResultChan() {
			last = event.Object.(*corev1.ConfigMap)
		}
		wantEvents(t, startWatch(t, clientset, metav1.ListOptions{ResourceVersion: last.ResourceVersion}), "MODIFIED 10001", "MODIFIED 10002")
	})
}

func TestAWatchFromASeedsVersionSeesTheNextChange(t *testing.T) {
	for _, chosen := range []string{"", "1", "999"} {
		synctest.Test(t, func(t *testing.T) {
			seed := configMap("a", "old")
			seed.ResourceVersion = chosen
			clientset := fake.NewSimpleClientset(seed, configMap("b", "other"))
			kretrytest.Enforce(clientset)
			client := clientset.CoreV1().ConfigMaps("ns")
			held, err := client.Get(t.Context(), "a", metav1.GetOptions{})
			must(t, err)
			_, err = client.Update(t.Context(), configMap("a", "new"), metav1.UpdateOptions{})
			must(t, err)
			wantEvents(t, startWatch(t, clientset, metav1.ListOptions{ResourceVersion: held.ResourceVersion}), "MODIFIED new")
		})
	}
}

func TestEditsOfTheTrackerAreWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientset := fake.NewSimpleClientset()
		kretrytest.Enforce(clientset)
		client, tracker := clientset.CoreV1().ConfigMaps("ns"), clientset.Tracker()
		w := startWatch(t, clientset, metav1.ListOptions{})

		must(t, tracker.Add(configMap("a", "added")))
		wantEvents(t, w, "ADDED added")
		held, err := client.Get(t.Context(), "a", metav1.GetOptions{})
		must(t, err)

		held.Data["key"] = "edited"
		must(t, tracker.Update(configMaps, held, "ns"))
		wantEvents(t, w, "MODIFIED edited")
		if _, err := client.Update(t.Context(), held, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
			t.Errorf("an update from before the edit gave %v", err)
		}

		must(t, tracker.Delete(configMaps, "ns", "a"))
		wantEvents(t, w, "DELETED edited")
	})
}

func TestAWatchSeesFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clientset := fake.NewSimpleClientset(configMap("a", "seeded"))
		server := kretrytest.Enforce(clientset)
		w := startWatch(t, clientset, metav1.ListOptions{})
		kretrytest.RivalWrite(server, func(c *corev1.ConfigMap) { c.UID, c.Data["key"] = "other", "rival" })
		kretrytest.LoseReply[*corev1.ConfigMap](server)
		for _, value := range []string{"first", "lost"} {
			_, _ = clientset.CoreV1().ConfigMaps("ns").Update(t.Context(), configMap("a", value), metav1.UpdateOptions{})
		}
		wantEvents(t, w, "ADDED seeded", "DELETED seeded", "ADDED rival", "MODIFIED first", "MODIFIED lost")
	})
}

// Newer informers ask for this in place of a list, unless they can tell that the
// client is a fake. Unless refused, they would wait for a bookmark for ever.
func TestAWatchForInitialEventsIsRefused(t *testing.T) {
	clientset := fake.NewSimpleClientset()
	kretrytest.Enforce(clientset)
	_, err := clientset.CoreV1().ConfigMaps("ns").Watch(t.Context(), metav1.ListOptions{SendInitialEvents: ptr.To(true)})
	if !apierrors.IsBadRequest(err) {
		t.Errorf("got %v", err)
	}
}

func TestAnInformerMissesNothingBetweenItsListAndItsWatch(t *testing.T) {
	clientset := fake.NewSimpleClientset(configMap("a", "seeded"), configMap("b", "seeded"))
	kretrytest.Enforce(clientset)
	client := clientset.CoreV1().ConfigMaps("ns")
	events := make(chan string, 10)
	note := func(what string, obj any) { events <- what + " " + obj.(*corev1.ConfigMap).Name }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.ConfigMap{},
		ListerWatcher: &cache.ListWatch{
			ListFunc: func(opts metav1.ListOptions) (runtime.Object, error) {
				list, err := client.List(t.Context(), opts)
				_, updateErr := client.Update(t.Context(), configMap("a", "new"), metav1.UpdateOptions{})
				return list, errors.Join(err, updateErr, client.Delete(t.Context(), "b", metav1.DeleteOptions{}))
			},
			WatchFunc: func(opts metav1.ListOptions) (watch.Interface, error) { return client.Watch(t.Context(), opts) },
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { note("add", obj) },
			UpdateFunc: func(_, obj any) { note("update", obj) },
			DeleteFunc: func(obj any) { note("delete", obj) },
		},
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	go informer.Run(ctx.Done())
	var got []string
	for len(got) < 4 && ctx.Err() == nil {
		select {
		case event := <-events:
			got = append(got, event)
		case <-ctx.Done():
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{"add a", "add b", "delete b", "update a"}) {
		t.Errorf("the handlers saw %q", got)
	}
}
