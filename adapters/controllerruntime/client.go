package controllerruntime

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/retry-gen/retry-gen/kretry"
)

// Client pairs a writer with a reader that bypasses the cache. It is safe for
// concurrent use.
//
// No constructor takes a plain client.Client, because a manager's reads from a
// cache: after a conflict it would offer the same stale object again, and a
// stale object can make a needed write look like a no-op.
type Client struct {
	*connection
	defaults []kretry.Option
	// unstructuredKind is the kind that an *unstructured.Unstructured stands for.
	unstructuredKind schema.GroupVersionKind
}

type connection struct {
	writer client.Client
	reader client.Reader
}

// Cluster is the part of a manager.Manager or a cluster.Cluster that [New] needs.
type Cluster interface {
	GetClient() client.Client
	GetAPIReader() client.Reader
}

// New returns a Client that writes through a manager's client and reads through
// its API reader. opts is policy that the context and the call may override.
func New(cluster Cluster, opts ...kretry.Option) *Client {
	return &Client{connection: &connection{cluster.GetClient(), cluster.GetAPIReader()}, defaults: slices.Clone(opts)}
}

// NewUncached returns a Client that reads and writes through c, which is a fake
// client, or one from client.NewWithWatch without the Cache option. Nothing is
// watched: the parameter's type is one that a manager's client does not have.
func NewUncached(c client.WithWatch, opts ...kretry.Option) *Client {
	return &Client{connection: &connection{c, c}, defaults: slices.Clone(opts)}
}

// Unstructured returns a copy of c for calls whose mutate takes an
// *unstructured.Unstructured of this kind. Typed calls take their kind from the
// scheme, through either Client.
func (c *Client) Unstructured(kind schema.GroupVersionKind) *Client {
	derived := *c
	derived.unstructuredKind = kind
	return &derived
}

// identity is what a Coalescer compares. It is equal for all the Clients of one
// manager, unless a wrapper such as an interceptor cannot be compared.
func (c *connection) identity() any {
	if reflect.ValueOf(*c).Comparable() {
		return *c
	}
	return c
}
