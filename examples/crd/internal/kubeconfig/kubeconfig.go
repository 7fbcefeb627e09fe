// Package kubeconfig finds the cluster for this project's programs.
package kubeconfig

import (
	"flag"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Flag adds -kubeconfig. Once the flags are parsed, load returns the cluster's
// configuration and the context's namespace, found as kubectl finds them.
func Flag() (load func() (*rest.Config, string, error)) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	flag.StringVar(&rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's account)")
	return func() (*rest.Config, string, error) {
		loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
		config, err := loader.ClientConfig()
		if err != nil {
			return nil, "", err
		}
		namespace, _, err := loader.Namespace()
		return config, namespace, err
	}
}
