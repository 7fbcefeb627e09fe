// Package controllerruntime offers kretry's calls over controller-runtime's
// client, for typed and unstructured objects. The engine, options, errors and
// promise are those of [kretry].
//
// The package has the same name as controller-runtime's own, so give it an alias:
//
//	import ctrlretry "github.com/retry-gen/retry-gen/adapters/controllerruntime"
//
// The calls here take a key, always read live, and return the stored object, so
// they replace a RetryOnConflict loop. They never change an object that the caller holds.
//
// A reconciler usually wants package retryutil, whose calls start from the cache, edit
// an object in place and refuse a stale decision. It also has Save and Delete. [Pace]
// decides when a reconciler that failed runs again.
package controllerruntime
