// Package describe lets the clients in kretry/untyped tell the engine what their
// Go types cannot, without adding to the public API.
package describe

// Client describes a client of one resource in one namespace.
type Client struct {
	// Kind names the resource, with its version, in errors, logs and metrics.
	Kind      string
	Namespace string
	// Subresource is set if the client's objects have a type of their own, as
	// those of "scale" do.
	Subresource string
	// Identity is equal for the clients that share a connection and credentials.
	Identity any
	// Inner is the client that the requests go to.
	Inner any
	// AlwaysPatch says that the client's Update cannot work.
	AlwaysPatch bool
}

// Describe is how the engine finds c in the client that embeds it.
func (c Client) Describe() Client { return c }
