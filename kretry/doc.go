// Package kretry is the runtime behind the methods that retry-gen generates. A
// call reads an object, runs the caller's mutate function on a copy, writes the
// copy with the resourceVersion that was read, and starts again after a conflict.
//
// # The promise
//
//  1. mutate may run many times, but at most one run is committed. [Idempotent]
//     waives this.
//  2. After a nil error, the server accepted the last run, subject to its
//     defaulting, pruning and admission, or there was nothing to write. After an
//     error nothing was committed, unless the error matches [ErrOutcomeUnknown]
//     or [ErrPartialWrite].
//  3. Nobody else's write is overwritten, and the UID first seen or supplied is
//     the only one written to. [CreateOrUpdate] alone follows the name across a
//     deletion.
//
// A proxy that replays writes itself is beyond any client. For one that invites
// client-go to replay them, or that redirects them, see [WrapTransport].
//
// # Concurrent calls
//
// Goroutines that write one object through one client take turns, with no option.
// A [Coalescer] goes further, and lets them share a write.
//
// # Results
//
// A call returns the server's answer to the write, or the unmutated object if
// nothing was written. The object is the caller's own. It is nil with any error
// but [ErrPartialWrite].
//
// # Options
//
// An [Option] is policy, which calls may share. A [CallOption] concerns one
// call. Later wins: the library's defaults, those built into generated code,
// those given to a wrapper's New or a writer's constructor, the context's
// ([NewContext]), the call's.
package kretry
