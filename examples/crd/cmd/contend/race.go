package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	exampleclient "github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned/typed/example/v1"
)

type race struct {
	config               *rest.Config
	namespace            string
	writers, updatesEach int
}

type result struct {
	clients                  int
	stored, failed, requests int64
	took                     time.Duration
}

// run races the writers on a Widget of its own, which it then deletes.
func (r race) run(ctx context.Context, m method) (got result, err error) {
	var requests, failed atomic.Int64
	got.clients = r.writers
	if m.oneClient {
		got.clients = 1
	}
	clients := make([]exampleclient.WidgetInterface, got.clients)
	for i := range clients {
		if clients[i], err = r.connect(ctx, &requests); err != nil {
			return got, err
		}
	}
	widget, err := clients[0].Create(ctx, &examplev1.Widget{ObjectMeta: metav1.ObjectMeta{GenerateName: "contend-"}}, metav1.CreateOptions{})
	if err != nil {
		return got, err
	}
	defer func() {
		err = errors.Join(err, clients[0].Delete(context.WithoutCancel(ctx), widget.Name, metav1.DeleteOptions{}))
	}()

	requests.Store(0)
	began := time.Now()
	var writers sync.WaitGroup
	for i := range r.writers {
		writers.Go(func() {
			for range r.updatesEach {
				if m.increment(ctx, clients[i%len(clients)], widget.Name) != nil {
					failed.Add(1)
				}
			}
		})
	}
	writers.Wait()
	got.took, got.requests, got.failed = time.Since(began), requests.Load(), failed.Load()

	final, err := clients[0].Get(ctx, widget.Name, metav1.GetOptions{})
	if err != nil {
		return got, err
	}
	got.stored = int64(final.Spec.Replicas)
	return got, nil
}

// connect returns a client with an open connection of its own and no rate limit.
func (r race) connect(ctx context.Context, requests *atomic.Int64) (exampleclient.WidgetInterface, error) {
	config := rest.CopyConfig(r.config)
	config.QPS = -1
	config.Dial = (&net.Dialer{}).DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, requests} })
	client, err := exampleclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	widgets := client.Widgets(r.namespace)
	_, err = widgets.List(ctx, metav1.ListOptions{Limit: 1})
	return widgets, err
}

type countingTransport struct {
	next     http.RoundTripper
	requests *atomic.Int64
}

func (t countingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.requests.Add(1)
	return t.next.RoundTrip(req)
}
