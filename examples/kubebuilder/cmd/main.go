// The manager runs the Widget controller against the cluster of --kubeconfig.
package main

import (
	"errors"
	"flag"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	examplev1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/example/v1"
	networkv1 "github.com/retry-gen/retry-gen/examples/crd/pkg/apis/network/v1"
	"github.com/retry-gen/retry-gen/examples/kubebuilder/internal/controller"
	"github.com/retry-gen/retry-gen/kretry"
)

func main() {
	namespace := flag.String("namespace", "", "the namespace to watch; all of them if empty")
	metricsAddress := flag.String("metrics-bind-address", "0", "where to serve metrics; 0 for nowhere")
	klog.InitFlags(nil)
	flag.Parse()
	ctrl.SetLogger(klog.Background())

	if err := run(*namespace, *metricsAddress); err != nil {
		ctrl.Log.Error(err, "The manager failed")
		os.Exit(1)
	}
}

func run(namespace, metricsAddress string) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(examplev1.AddToScheme(scheme), networkv1.AddToScheme(scheme)); err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	config.Wrap(kretry.WrapTransport)
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:  scheme,
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: metricsAddress},
	})
	if err != nil {
		return err
	}
	if err := (&controller.WidgetReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
