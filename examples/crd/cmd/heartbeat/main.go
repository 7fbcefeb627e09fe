// Command heartbeat renews a Heartbeat until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/retry-gen/retry-gen/examples/crd/internal/kubeconfig"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/generated/clientset/versioned"
	"github.com/retry-gen/retry-gen/examples/crd/pkg/heartbeat"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "heartbeat:", err)
		os.Exit(1)
	}
}

func run() error {
	load := kubeconfig.Flag()
	name := flag.String("name", "example", "the Heartbeat's name")
	period := flag.Duration("period", 10*time.Second, "the time between beats")
	flag.Parse()
	if *period <= 0 {
		return errors.New("-period must be positive")
	}
	config, namespace, err := load()
	if err != nil {
		return err
	}
	client, err := versioned.NewForConfig(config)
	if err != nil {
		return err
	}
	holder, err := os.Hostname()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	beater := &heartbeat.Beater{Client: client.ExampleV1().Heartbeats(namespace), Name: *name, Holder: holder}
	beater.Run(ctx, *period)
	return nil
}
