// Package wrapped holds the wrappers that the tests call: kube for client-go's
// clientset, and example for that of examples/crd.
package wrapped

//go:generate go tool retry-gen --writers --go-header-file ../../../examples/crd/hack/boilerplate.go.txt --output-dir kube --include core/v1.ConfigMap,core/v1.Secret,core/v1.Pod,apps/v1.Deployment,coordination/v1.Lease,certificates/v1.CertificateSigningRequest k8s.io/client-go/kubernetes
//go:generate go tool retry-gen --writers --output-dir example --include Widget github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned
