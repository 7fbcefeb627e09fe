package generators

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/selector"
)

// A selection is the kinds to generate for. For --clean it is empty.
type selection struct {
	ids map[string]bool
	// writers is empty without --writers.
	writers  map[*clientset.Kind]*clientset.Writer
	notes    []string
	warnings []error
}

func selectKinds(ctx context.Context, opts *Options, clientsets []*inputClientset) (*selection, error) {
	s := &selection{writers: map[*clientset.Kind]*clientset.Writer{}}
	if opts.Clean {
		return s, nil
	}
	var all []*clientset.Kind
	var err error
	for _, cs := range clientsets {
		all = append(all, cs.Kinds()...)
		// A read-only clientset is no error if a pattern found it among others.
		if !slices.ContainsFunc(cs.Kinds(), hasMethods) && (cs.isNamed || len(clientsets) == 1) {
			err = errors.Join(err, problem.At(cs.Pos, "the clientset has nothing to generate: no kind has both Get and Update; "+
				"check the +genclient tags, or remove earlier output with --clean"))
		}
	}
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(all))
	for i, kind := range all {
		ids[i] = kind.ID
	}
	if s.ids, err = selector.Select(ids, opts.Include, opts.Exclude); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(all, s.wants) {
		return nil, errors.New("there is nothing to generate: --include and --exclude leave no kind that has both Get and Update; " +
			"widen them, or remove earlier output with --clean")
	}
	for _, pattern := range opts.Include {
		matched, _ := selector.Select(ids, []string{pattern}, nil) // It was checked above.
		if !slices.ContainsFunc(all, func(kind *clientset.Kind) bool { return matched[kind.ID] && hasMethods(kind) }) {
			s.warnings = append(s.warnings, fmt.Errorf("--include %q generates nothing: no kind that it matches has both Get and Update; drop it",
				strings.TrimSpace(pattern)))
		}
	}

	for _, cs := range clientsets {
		kinds := filter(cs.Kinds(), func(kind *clientset.Kind) bool { return s.ids[kind.ID] })
		if opts.Writers {
			writers, err := cs.Writers(ctx, kinds)
			if err != nil {
				return nil, err
			}
			maps.Copy(s.writers, writers)
		}
		for _, kind := range kinds {
			s.notes = append(s.notes, kind.Notes...)
			if writer := s.writers[kind]; writer != nil {
				s.notes = append(s.notes, writer.Notes...)
			}
		}
	}
	return s, nil
}

// wants reports whether the kind is to get methods.
func (s *selection) wants(kind *clientset.Kind) bool {
	return s.ids[kind.ID] && hasMethods(kind)
}

func (s *selection) wantsWriter(kind *clientset.Kind) bool {
	return s.writers[kind] != nil && s.writers[kind].HasMethods()
}

func hasMethods(kind *clientset.Kind) bool {
	return len(kind.Methods) > 0
}

func filter(kinds []*clientset.Kind, keep func(*clientset.Kind) bool) []*clientset.Kind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind *clientset.Kind) bool { return !keep(kind) })
}
