package main

import (
	"context"
	"net/url"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
)

// startEtcd returns the client URL of an etcd that runs until the process ends.
func startEtcd(ctx context.Context, dir string, log *os.File) (string, error) {
	anyPort := []url.URL{{Scheme: "http", Host: loopback + ":0"}}
	config := embed.NewConfig()
	config.Dir = filepath.Join(dir, "etcd")
	config.ListenClientUrls, config.AdvertiseClientUrls = anyPort, anyPort
	config.ListenPeerUrls, config.AdvertisePeerUrls = anyPort, anyPort
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.EnableGRPCGateway = false
	// The data survives a killed process, which is all that the tests do to it.
	config.UnsafeNoFsync = true
	config.TickMs, config.ElectionMs = 10, 100 // a lone member need not wait to elect itself
	config.LogLevel, config.LogOutputs = "warn", []string{log.Name()}

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	select {
	case <-etcd.Server.ReadyNotify():
		return "http://" + etcd.Clients[0].Addr().String(), nil
	case err := <-etcd.Err():
		return "", err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
