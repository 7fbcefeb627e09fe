package change

import (
	"encoding/json"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// ApplyTo makes the change to stored, the JSON that its first snapshot was decoded from.
func (c Change) ApplyTo(stored []byte) ([]byte, error) {
	var sections object
	if err := utiljson.Unmarshal(stored, &sections); err != nil {
		return nil, err
	}
	return json.Marshal(withMembers(sections, c.Sections, func(name string) value {
		before, after := c.section(name)
		if after == (absent{}) && isObject(before) && c.before.emptiesInPlace(path{name}) {
			after = object{}
		}
		return c.before.apply(name, before, after, member(sections, name))
	}))
}

func (s schema) apply(name string, before, after, stored value) value {
	switch {
	case s.equal(before, after):
		return stored
	case isObject(after) && isObject(stored):
		return withMembers(stored, s.changedKeys(before, after), func(key string) value {
			return s.apply(key, member(before, key), member(after, key), member(stored, key))
		})
	case isList(before) && isList(after) && isList(stored) && len(before.(list)) == len(stored.(list)):
		result := slices.Clone(after.(list))
		for j, i := range s.match(name, before.(list), after.(list)) {
			if i != inserted {
				result[j] = s.apply("", before.(list)[i], result[j], stored.(list)[i])
			}
		}
		return result
	}
	return after
}
