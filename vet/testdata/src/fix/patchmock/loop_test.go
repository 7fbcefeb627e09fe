package patchmock

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type stub struct{ client.Client }

func (*stub) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return nil
}
