// Command operator reconciles Widgets until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"github.com/retry-gen/retry-gen/examples/crd/internal/kubeconfig"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/operator"
	"github.com/retry-gen/retry-gen/kretry"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run() error {
	var config operator.Config
	flag.StringVar(&config.Namespace, "namespace", "", "watch only this namespace (default: all)")
	flag.DurationVar(&config.Resync, "resync", 10*time.Minute, "how often an unchanged Widget is reconciled; 0 for never")
	load := kubeconfig.Flag()
	klog.InitFlags(nil)
	defer klog.Flush()
	flag.Parse()
	if config.Resync < 0 {
		return fmt.Errorf("-resync is %v; give a positive duration, or 0", config.Resync)
	}
	cluster, _, err := load()
	if err != nil {
		return err
	}
	cluster.QPS = -1 // The server's priority and fairness does the limiting.
	cluster.Wrap(kretry.WrapTransport)
	client, err := versioned.NewForConfig(cluster)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return operator.Run(ctx, client, config)
}
