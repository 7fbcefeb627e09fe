// Package controllerruntime offers kretry's calls over controller-runtime's
// client, for typed and unstructured objects. The engine, options, errors and
// promise are those of [kretry].
//
// The package has the same name as controller-runtime's own, so import it as
// ctrlretry:
//
//	import ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
//
// Unlike controller-runtime's methods, the calls take a key and return the
// stored object. They never change an object that the caller holds. Package
// retryutil has the same calls in the shape of controllerutil's, which do.
package controllerruntime
