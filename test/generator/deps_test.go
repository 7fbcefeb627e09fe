//go:build never

package generator

// The tests build wrappers of these with this module's go.mod, so "go mod tidy"
// must keep them.
import (
	_ "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/fake"
	_ "k8s.io/client-go/kubernetes/fake"
	_ "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned/fake"
)
