package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"go.opentelemetry.io/otel/trace/noop"
	"k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apiextensions-apiserver/pkg/cmd/server/options"
	generatedopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/token/tokenfile"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/util/webhook"
)

// startEmbedded serves custom resources until the process ends.
func startEmbedded(a *access, etcdURL string, fail context.CancelCauseFunc) error {
	config, err := embeddedConfig(a, etcdURL)
	if err != nil {
		return err
	}
	// In a cluster the aggregator lists the groups, which controller-runtime needs.
	var groups http.Handler
	rest := http.NewServeMux()
	rest.HandleFunc("GET /apis", func(w http.ResponseWriter, r *http.Request) { groups.ServeHTTP(w, r) })
	server, err := config.Complete().New(genericserver.NewEmptyDelegateWithCustomHandler(rest))
	if err != nil {
		return err
	}
	groups = server.GenericAPIServer.AggregatedDiscoveryGroupManager
	go func() { fail(server.GenericAPIServer.PrepareRun().RunWithContext(context.Background())) }()
	return nil
}

func embeddedConfig(a *access, etcdURL string) (*apiserver.Config, error) {
	o := options.NewCustomResourceDefinitionsServerOptions(io.Discard, io.Discard)
	o.ServerRunOptions.AdvertiseAddress = net.ParseIP(loopback)
	// Hundreds of test clients must not be mistaken for an overload.
	o.ServerRunOptions.MaxRequestsInFlight, o.ServerRunOptions.MaxMutatingRequestsInFlight = 0, 0
	r := o.RecommendedOptions
	r.Etcd.StorageConfig.Transport.ServerList = []string{etcdURL}
	r.SecureServing.Listener = a.listener
	r.SecureServing.ServerCert.CertKey.CertFile, r.SecureServing.ServerCert.CertKey.KeyFile = a.certFile(), a.keyFile()
	// These would call out to a kube-apiserver.
	r.Authentication, r.Authorization, r.CoreAPI, r.Admission = nil, nil, nil, nil
	r.Features.EnablePriorityAndFairness = false

	generic := genericserver.NewRecommendedConfig(apiserver.Codecs)
	tokens, err := tokenfile.NewCSV(a.tokenFile())
	if err = errors.Join(err,
		o.ServerRunOptions.ComponentGlobalsRegistry.Set(),
		o.ServerRunOptions.ApplyTo(&generic.Config),
		r.ApplyTo(generic),
		o.APIEnablement.ApplyTo(&generic.Config, apiserver.DefaultAPIResourceConfigSource(), apiserver.Scheme),
	); err != nil {
		return nil, err
	}
	generic.Authentication.Authenticator = bearertoken.New(tokens)
	generic.Authorization.Authorizer = authorizerfactory.NewAlwaysAllowAuthorizer()
	generic.OpenAPIV3Config = genericserver.DefaultOpenAPIV3Config(generatedopenapi.GetOpenAPIDefinitions, openapinamer.NewDefinitionNamer(apiserver.Scheme))

	return &apiserver.Config{
		GenericConfig: generic,
		ExtraConfig: apiserver.ExtraConfig{
			CRDRESTOptionsGetter: options.NewCRDRESTOptionsGetter(*r.Etcd, generic.ResourceTransformers, generic.StorageObjectCountTracker),
			ServiceResolver:      webhook.NewDefaultServiceResolver(),
			AuthResolverWrapper:  webhook.NewDefaultAuthenticationInfoResolverWrapper(nil, nil, generic.LoopbackClientConfig, noop.NewTracerProvider()),
		},
	}, nil
}
