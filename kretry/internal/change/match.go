package change

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// mergeKeys holds a Go type's patchMergeKey tags, by the JSON name of their lists.
type mergeKeys map[string][]string

var mergeKeysByType sync.Map

func mergeKeysOf(t reflect.Type) mergeKeys {
	if known, ok := mergeKeysByType.Load(t); ok {
		return known.(mergeKeys)
	}
	found := mergeKeys{}
	found.gather(t, map[reflect.Type]bool{})
	mergeKeysByType.Store(t, found)
	return found
}

func (m mergeKeys) gather(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		m.gather(t.Elem(), seen)
	case reflect.Struct:
		for i := range t.NumField() {
			field := t.Field(i)
			if key := field.Tag.Get("patchMergeKey"); key != "" {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				m[name] = append(m[name], key)
			}
			m.gather(field.Type, seen)
		}
	}
}

// keyOf returns the member that identifies an element of the named list, or "".
func (s schema) keyOf(name string, element value) string {
	for _, key := range slices.Concat(mergeKeysOf(s.goType)[name], []string{"uid", "name", "type"}) {
		if v := member(element, key); !isUnset(v) && v != "" && !isObject(v) && !isList(v) {
			return key
		}
	}
	return ""
}

// identity is "" for an object that has no key, and for a list.
func (s schema) identity(name string, element value) string {
	if key := s.keyOf(name, element); key != "" {
		return fmt.Sprintf("[%s=%v]%s", key, member(element, key), privateMark)
	}
	if isObject(element) || isList(element) {
		return ""
	}
	return fmt.Sprintf("[]%s%#v", privateMark, element)
}

// steps names each element by its identity, and by how many before it have the same one.
func (s schema) steps(name string, elements list) []string {
	steps, seen := make([]string, len(elements)), map[string]int{}
	for i, element := range elements {
		identity := s.identity(name, element)
		if steps[i] = fmt.Sprint(identity, "#", seen[identity]); identity == "" {
			steps[i] = fmt.Sprintf("[%d]%s", seen[identity], privateMark)
		}
		seen[identity]++
	}
	return steps
}

const inserted = -1

// match returns, for each element of after, the index that it had in before, or inserted.
// The stored element there may hold unknown fields, which must stay with it.
func (s schema) match(name string, before, after list) []int {
	origins, taken := slices.Repeat([]int{inserted}, len(after)), make([]bool, len(before))
	pair := func(i, j int) bool {
		ok := i >= 0 && j >= 0 && i < len(before) && j < len(after) && !taken[i] && origins[j] == inserted && s.equal(before[i], after[j])
		if ok {
			origins[j], taken[i] = i, true
		}
		return ok
	}
	// Elements that look alike may differ in unknown fields, so those that stayed put come first.
	for j := range after {
		if !pair(j, j) && len(before) != len(after) {
			break
		}
	}
	for fromEnd := 1; pair(len(before)-fromEnd, len(after)-fromEnd); {
		fromEnd++
	}

	pairBy := func(label func(value) string) {
		waiting := map[string][]int{}
		for i, element := range before {
			if !taken[i] {
				l := label(element)
				waiting[l] = append(waiting[l], i)
			}
		}
		delete(waiting, "")
		for j, element := range after {
			if origins[j] != inserted {
				continue
			}
			if l := label(element); len(waiting[l]) > 0 {
				origins[j], waiting[l] = waiting[l][0], waiting[l][1:]
				taken[origins[j]] = true
			}
		}
	}
	pairBy(func(element value) string {
		content, _ := json.Marshal(element) // it was decoded, so it encodes
		return string(content)
	})
	pairBy(func(element value) string { return s.identity(name, element) })

	// Elements without a key take the places of those that followed the same neighbor.
	for j, next := 0, 0; j < len(after); j++ {
		var old, edited []int
		for ; next < len(before) && !taken[next]; next++ {
			if s.identity(name, before[next]) == "" {
				old = append(old, next)
			}
		}
		for ; j < len(after) && origins[j] == inserted; j++ {
			if s.identity(name, after[j]) == "" {
				edited = append(edited, j)
			}
		}
		s.align(old, before, edited, after, func(i, j int) { origins[j], taken[i] = i, true })
		if j < len(after) {
			next = origins[j] + 1
		}
	}
	return origins
}

// atNewPlaces returns what each element of after was made from. For a new one without a key, that is a blank.
func (s schema) atNewPlaces(name string, before, after list) (placed list) {
	for j, i := range s.match(name, before, after) {
		if i != inserted {
			placed = append(placed, before[i])
		} else if s.identity(name, after[j]) == "" {
			placed = append(placed, object{})
		}
	}
	return placed
}

// align pairs the elements at two lists of indexes, in order, so that they share as many members
// as can be. Where likeness does not decide, position does.
func (s schema) align(old []int, before list, edited []int, after list, pair func(i, j int)) {
	const maxComparisons = 10_000 // keeps the cost in step with the size
	if len(old)*len(edited) > maxComparisons {
		for k := range min(len(old), len(edited)) {
			pair(old[k], edited[k])
		}
		return
	}
	// best is the score of old[k:] and edited[l:]. One shared member outweighs any number of pairs.
	best := map[[2]int]int{}
	paired := func(k, l int) int {
		return best[[2]int{k + 1, l + 1}] + 1 + len(old)*s.sharedMembers(before[old[k]], after[edited[l]])
	}
	for k := range slices.Backward(old) {
		for l := range slices.Backward(edited) {
			best[[2]int{k, l}] = max(paired(k, l), best[[2]int{k + 1, l}], best[[2]int{k, l + 1}])
		}
	}
	for k, l := 0, 0; k < len(old) && l < len(edited); {
		switch best[[2]int{k, l}] {
		case paired(k, l):
			pair(old[k], edited[l])
			k, l = k+1, l+1
		case best[[2]int{k + 1, l}]:
			k++
		default:
			l++
		}
	}
}

func (s schema) sharedMembers(a, b value) (shared int) {
	members, _ := a.(object)
	for key, v := range members {
		if s.equal(v, member(b, key)) {
			shared++
		}
	}
	return shared
}
