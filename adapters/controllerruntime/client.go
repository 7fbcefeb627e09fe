package controllerruntime

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/internal/resource"
	"github.com/retry-gen/retry-gen/kretry"
)

// Client pairs a writer with reads that bypass the cache, which after a conflict
// would offer the same stale object again. It is safe for concurrent use.
type Client struct {
	connection resource.Connection
	// unstructuredKind is the kind that an *unstructured.Unstructured stands for.
	unstructuredKind schema.GroupVersionKind
}

// Cluster is the part of a manager.Manager or a cluster.Cluster that [New] needs.
type Cluster interface {
	GetClient() client.Client
	GetAPIReader() client.Reader
}

// New returns a Client that writes through a manager's client and reads through
// its API reader. opts is policy that the context and the call may override.
func New(cluster Cluster, opts ...kretry.Option) *Client {
	return newClient(cluster.GetClient(), cluster.GetAPIReader(), opts)
}

// NewUncached returns a Client that reads and writes through c, which is a fake
// client, or one from client.NewWithWatch without the Cache option. Nothing is
// watched: the parameter's type is one that a manager's client does not have.
func NewUncached(c client.WithWatch, opts ...kretry.Option) *Client {
	return newClient(c, c, opts)
}

// For returns a Client that reads and writes through c, which may be a manager's
// client, a wrapper around one, or a fake.
//
// It bypasses c's cache with c.SubResource("").Get. If c refuses that, c.Get is used
// provided that it reaches the server or that c is controller-runtime's fake.
// Otherwise the read fails: a cached object is never taken for a live one.
func For(c client.Client, opts ...kretry.Option) *Client {
	return newClient(c, nil, opts)
}

func newClient(writer client.Client, live client.Reader, opts []kretry.Option) *Client {
	// A Coalescer merges the calls through one client. If that is a wrapper which cannot be
	// compared, such as an interceptor, it merges those through this Client.
	if writer != nil && !reflect.ValueOf(writer).Comparable() {
		writer = &struct{ client.Client }{writer}
	}
	return &Client{connection: resource.Connection{Client: writer, Live: live, Defaults: slices.Clone(opts)}}
}

// Unstructured returns a copy of c for calls whose mutate takes an
// *unstructured.Unstructured of this kind. Typed calls take their kind from the
// scheme, through either Client.
func (c *Client) Unstructured(kind schema.GroupVersionKind) *Client {
	derived := *c
	derived.unstructuredKind = kind
	return &derived
}
