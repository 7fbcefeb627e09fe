package generators

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
)

// selectKinds applies --include and --exclude.
func (p *plan) selectKinds(clientsets []*input) error {
	var all []*clientset.Kind
	for _, cs := range clientsets {
		all = append(all, cs.Kinds()...)
	}
	var errs []error
	for _, pattern := range p.opts.Include {
		matched, err := matching(all, "--include", pattern)
		errs = append(errs, err)
		if !slices.ContainsFunc(matched, hasMethods) {
			p.warn(fmt.Errorf("--include %q generates nothing: no kind that it matches has both Get and Update; drop it", pattern))
		}
	}
	for _, pattern := range p.opts.Exclude {
		_, err := matching(all, "--exclude", pattern)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if !slices.ContainsFunc(all, p.wants) {
		return errors.New("there is nothing to generate: --include and --exclude leave no kind that has both Get and Update; " +
			"widen them, or remove earlier output with --clean")
	}
	for _, cs := range clientsets {
		for _, kind := range filter(cs.Kinds(), p.selects) {
			if p.opts.Writers {
				errs = append(errs, cs.ReadWriter(kind))
			}
			p.result.Notes = append(p.result.Notes, kind.Notes...)
		}
	}
	return errors.Join(errs...)
}

// matching returns the kinds that a flag's pattern matches. None is an error.
func matching(kinds []*clientset.Kind, flag, pattern string) ([]*clientset.Kind, error) {
	matched := filter(kinds, func(kind *clientset.Kind) bool { return matches(kind, pattern) })
	if len(matched) == 0 {
		return nil, fmt.Errorf("%s %q matches no kind; write a pattern like %s, %s or %s", flag, pattern,
			kinds[0].Name, kinds[0].ID, strings.TrimSuffix(kinds[0].ID, kinds[0].Name)+"*")
	}
	return matched, nil
}

func matches(kind *clientset.Kind, pattern string) bool {
	name := kind.Name
	if strings.Contains(pattern, "/") {
		name = kind.ID
	}
	ok, _ := path.Match(strings.TrimSpace(pattern), name) // A malformed pattern matches nothing.
	return ok
}

func (p *plan) selects(kind *clientset.Kind) bool {
	match := func(pattern string) bool { return matches(kind, pattern) }
	included := len(p.opts.Include) == 0 || slices.ContainsFunc(p.opts.Include, match)
	return included && !slices.ContainsFunc(p.opts.Exclude, match) && !p.opts.Clean
}

// wants reports whether the kind is to get methods.
func (p *plan) wants(kind *clientset.Kind) bool {
	return p.selects(kind) && hasMethods(kind)
}

func hasMethods(kind *clientset.Kind) bool {
	return len(kind.Methods) > 0
}

func filter(kinds []*clientset.Kind, keep func(*clientset.Kind) bool) []*clientset.Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind *clientset.Kind) bool { return !keep(kind) })
}
