// Package parallel spreads independent work over the processors.
package parallel

import (
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Map calls do for every item. It returns the results and every error in the
// order of items, so that the outcome does not depend on scheduling.
func Map[T, R any](items []T, do func(T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		group.Go(func() error {
			results[i], errs[i] = do(item)
			return nil
		})
	}
	return results, errors.Join(group.Wait(), errors.Join(errs...))
}

// Each is [Map] without results.
func Each[T any](items []T, do func(T) error) error {
	_, err := Map(items, func(item T) (struct{}, error) { return struct{}{}, do(item) })
	return err
}
