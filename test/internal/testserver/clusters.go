package testserver

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// RoutedNamespace is the namespace to ask for through a client that has
// RouteToClusters. It is the same in every cluster.
const RoutedNamespace = "routed-namespace"

type clusterKey struct{}

// InCluster returns a context whose requests RouteToClusters sends to a cluster.
// One namespace of the server stands for each cluster.
func InCluster(ctx context.Context, namespace string) context.Context {
	return context.WithValue(ctx, clusterKey{}, namespace)
}

// RouteToClusters is for rest.Config.Wrap. It makes one client serve many
// clusters, as kcp's clients do: one namespace and name mean a different object
// in each, and only the context says which.
func RouteToClusters(next http.RoundTripper) http.RoundTripper {
	return RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		cluster, ok := req.Context().Value(clusterKey{}).(string)
		if !ok {
			return nil, fmt.Errorf("the context of %s %s names no cluster", req.Method, req.URL.Path)
		}
		req = req.Clone(req.Context())
		req.URL.Path = strings.Replace(req.URL.Path, RoutedNamespace, cluster, 1)
		var err error
		if req.Body != nil {
			req.GetBody = nil
			if req.Body, req.ContentLength, err = renameNamespace(req.Body, RoutedNamespace, cluster); err != nil {
				return nil, err
			}
		}
		resp, err := next.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		if resp.Body, resp.ContentLength, err = renameNamespace(resp.Body, cluster, RoutedNamespace); err != nil {
			return nil, err
		}
		return resp, nil
	})
}

func renameNamespace(body io.ReadCloser, from, to string) (renamed io.ReadCloser, length int64, err error) {
	defer body.Close() //nolint:errcheck // It was only read.
	data, err := io.ReadAll(body)
	data = bytes.ReplaceAll(data, []byte(`"namespace":"`+from+`"`), []byte(`"namespace":"`+to+`"`))
	return io.NopCloser(bytes.NewReader(data)), int64(len(data)), err
}
