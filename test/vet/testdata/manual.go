// The test appends the examples of docs/vet.md to this file.
package samples

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/retry-gen/retry-gen/adapters/controllerruntime/retryutil"
)
