package packagemock

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type stub struct{ client.Client }

func (*stub) Update(context.Context, client.Object, ...client.UpdateOption) error { return nil }
