// Package kretry makes conflict-safe writes to Kubernetes objects. It is the runtime
// behind the methods that retry-gen generates, and works on any typed client without them.
//
// Most programs need five things:
//
//   - [Update] reads an object, runs a mutate function on a copy, stores what that
//     changed, and starts again after a conflict. [UpdateStatus] and [CreateOrUpdate] are alike.
//   - [Save] and [SaveStatus] store the edits between a copy and the edited object.
//   - [Delete] deletes the object that a check has approved.
//   - [IsGone] tells that the object was deleted or replaced, which a reconciler can ignore.
//   - [ErrOutcomeUnknown] tells that a write may have been stored, so that it must not be
//     repeated blindly.
//
// None of them needs an option to be safe. docs/promise.md, in this module, states what a
// call promises, and the limits of that.
//
// [Binding], [SubresourceBinding], [WriterBinding], [Writer], [InPlace], [JSONClient] and
// the SupportsGenerated constants are only for generated code and adapters.
//
// # Results
//
// A call returns the server's answer to the write, or the unmutated object if
// nothing was written. The object is the caller's own. It is nil with any error
// but [ErrPartialWrite].
package kretry
