package change

import (
	"encoding/json"
	"maps"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// ApplyTo makes the change to stored, the JSON that its first snapshot was decoded from.
func (c Change) ApplyTo(stored []byte) ([]byte, error) {
	var sections object
	if err := utiljson.Unmarshal(stored, &sections); err != nil {
		return nil, err
	}
	for _, name := range c.Sections {
		before, after := c.section(name)
		if after == (absent{}) && isObject(before) && c.before.emptiesInPlace(path{name}) {
			after = object{}
		}
		setMember(sections, name, c.walker(name).apply(name, before, after, member(sections, name)))
	}
	return json.Marshal(sections)
}

func (w walker) apply(name string, before, after, stored value) value {
	switch {
	case w.equal(before, after):
		return stored
	case isObject(after) && isObject(stored):
		old, _ := before.(object)
		result := maps.Clone(stored.(object))
		for key := range keys(old, after.(object)) {
			setMember(result, key, w.apply(key, member(old, key), member(after.(object), key), member(result, key)))
		}
		return result
	case isList(before) && isList(after) && isList(stored) && len(before.(list)) == len(stored.(list)):
		result := list{}
		for j, i := range w.match(name, before.(list), after.(list)) {
			element := after.(list)[j]
			if i != inserted {
				element = w.apply("", before.(list)[i], element, stored.(list)[i])
			}
			result = append(result, element)
		}
		return result
	}
	return after
}
