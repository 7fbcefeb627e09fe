package faultproxy

import (
	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry"
)

// Protocol is what a client speaks.
type Protocol string

// The protocols, which fail in different ways.
const (
	HTTP1 Protocol = "http1"
	HTTP2 Protocol = "http2"
)

// Protocols lists them all.
var Protocols = []Protocol{HTTP1, HTTP2}

// Transport is one way in which a program may have set up its client.
type Transport struct {
	Protocol Protocol
	// Wrapped says whether the client has kretry.WrapTransport.
	Wrapped bool
}

// Transports lists them all.
var Transports = []Transport{{HTTP1, false}, {HTTP1, true}, {HTTP2, false}, {HTTP2, true}}

func (t Transport) String() string {
	if t.Wrapped {
		return string(t.Protocol) + ",WrapTransport"
	}
	return string(t.Protocol)
}

// Configure sets config up in this way, and returns it.
func (t Transport) Configure(config *rest.Config) *rest.Config {
	if t.Protocol == HTTP1 {
		config.NextProtos = []string{"http/1.1"}
	}
	if t.Wrapped {
		config.Wrap(kretry.WrapTransport)
	}
	return config
}
