package helpers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Client struct{ client.Client }

func (*Client) Update(context.Context, client.Object, ...client.UpdateOption) error { return nil }
