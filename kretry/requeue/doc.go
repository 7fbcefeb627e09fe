// Package requeue decides when an object is reconciled again, so that no worker
// sleeps and no routine conflict is reported as an error.
//
// A [Pacer] stands between a work queue and a reconcile function:
//
//   - A conflict becomes a requeue with no error, a set number of times per
//     object, both in a period and in a row. Further conflicts are
//     failures.
//   - A failure is tried again after 1s, 2s, 4s and so on, per object, or after
//     the delay in [kretry.RetryAfter] if that is longer. Success starts afresh.
//   - A reconcile that may not run yet is refused at once, with the time to wait.
//     See [WithBucket] and [WithHoldOff].
//
// It serves a client-go work queue as it is. For controller-runtime, see Pace in
// adapters/controllerruntime.
package requeue
