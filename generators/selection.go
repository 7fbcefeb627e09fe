package generators

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
)

// selectKinds leaves methods only to the kinds that the flags select, and reads their writers.
func (r *run) selectKinds(clientsets []input) error {
	var all []*clientset.Kind
	for _, cs := range clientsets {
		all = append(all, cs.Kinds...)
	}
	var errs []error
	matching := func(flag, pattern string) []*clientset.Kind {
		matched := slices.DeleteFunc(slices.Clone(all), func(kind *clientset.Kind) bool { return !matches(kind, pattern) })
		if len(matched) == 0 {
			errs = append(errs, fmt.Errorf("%s %q matches no kind; write a pattern like %s, %s or %s", flag, pattern,
				all[0].Name, all[0].ID, strings.TrimSuffix(all[0].ID, all[0].Name)+"*"))
		}
		return matched
	}
	var included, excluded []*clientset.Kind
	for _, pattern := range r.Include {
		matched := matching("--include", pattern)
		included = append(included, matched...)
		if !anyMethods(matched) {
			r.warn(fmt.Errorf("--include %q generates nothing: no kind that it matches has both Get and Update; drop it", pattern))
		}
	}
	for _, pattern := range r.Exclude {
		excluded = append(excluded, matching("--exclude", pattern)...)
	}
	for _, kind := range all {
		if r.Clean || slices.Contains(excluded, kind) || len(r.Include) > 0 && !slices.Contains(included, kind) {
			kind.Methods = nil
			continue
		}
		if r.Writers {
			r.refuse(kind.ReadWriter())
		}
		r.note(kind.Notes...)
	}
	if errs == nil && !r.Clean && !anyMethods(all) {
		return errors.New("there is nothing to generate: --include and --exclude leave no kind that has both Get and Update; " +
			"widen them, or remove earlier output with --clean")
	}
	return errors.Join(errs...)
}

func matches(kind *clientset.Kind, pattern string) bool {
	name := kind.Name
	if strings.Contains(pattern, "/") {
		name = kind.ID
	}
	ok, _ := path.Match(strings.TrimSpace(pattern), name) // A malformed pattern matches nothing.
	return ok
}

func anyMethods(kinds []*clientset.Kind) bool {
	return slices.ContainsFunc(kinds, func(kind *clientset.Kind) bool { return len(kind.Methods) > 0 })
}
