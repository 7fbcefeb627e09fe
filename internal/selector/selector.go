// Package selector applies --include and --exclude to kinds, which it knows by
// IDs such as "apps/v1.Deployment".
package selector

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Select returns the IDs that match an include pattern, or all if there is
// none, less those that match an exclude pattern. A pattern that matches no ID
// is an error.
func Select(ids, include, exclude []string) (map[string]bool, error) {
	selected := make(map[string]bool, len(ids))
	for _, id := range ids {
		selected[id] = len(include) == 0
	}
	var errs []error
	apply := func(flag string, patterns []string, keep bool) {
		for _, pattern := range patterns {
			matches, err := matching(ids, strings.TrimSpace(pattern))
			if err != nil {
				errs = append(errs, fmt.Errorf("%s %q %w", flag, pattern, err))
			}
			for _, id := range matches {
				selected[id] = keep
			}
		}
	}
	apply("--include", include, true)
	apply("--exclude", exclude, false)
	return selected, errors.Join(errs...)
}

func matching(ids []string, pattern string) ([]string, error) {
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
		return nil, errors.New("is not a pattern; write one like Widget, apps/v1.Deployment or apps/v1.*")
	}
	var matches []string
	for _, id := range ids {
		name := id
		if !strings.Contains(pattern, "/") {
			name = kindOf(id)
		}
		if ok, _ := path.Match(pattern, name); ok {
			matches = append(matches, id)
		}
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("matches no kind; did you mean %q?", suggest(ids, pattern))
	}
	return matches, nil
}

func kindOf(id string) string {
	return id[strings.LastIndexByte(id, '.')+1:]
}

// suggest returns the pattern that was probably meant. It first compares whole words,
// because edit distance would miss kubectl's spellings, such as Deployment.apps.
func suggest(ids []string, pattern string) string {
	given := words(pattern)
	best, most := "", 0
	for _, id := range ids {
		if strings.HasPrefix(id, pattern+"/") {
			return pattern + "/*"
		}
		shared := slices.DeleteFunc(words(id), func(word string) bool { return !slices.Contains(given, word) })
		if slices.Contains(shared, kindOf(id)) && len(shared) > most {
			best, most = id, len(shared)
		}
	}
	if best == "" {
		return nearest(ids, pattern)
	}
	return best
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return r == '/' || r == '.' })
}

// nearest returns the valid pattern that is the fewest edits away.
func nearest(ids []string, pattern string) string {
	pattern = strings.ToLower(pattern)
	best, least := "", -1
	for _, id := range ids {
		kind := kindOf(id)
		for _, candidate := range []string{kind, id, strings.TrimSuffix(id, kind) + "*"} {
			if strings.ContainsAny(candidate, "/") != strings.ContainsAny(pattern, "/.") {
				continue
			}
			if d := distance(pattern, strings.ToLower(candidate)); least < 0 || d < least {
				best, least = candidate, d
			}
		}
	}
	return best
}

// distance is the Levenshtein distance, in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitution, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
