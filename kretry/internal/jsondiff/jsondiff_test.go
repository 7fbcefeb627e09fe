package jsondiff_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/retry-gen/retry-gen/kretry/internal/jsondiff"
)

type object = map[string]any

// The samples are small, so that pairs are often equal or differ in one way, and
// their strings are full of what the scanner looks for.
var texts = []string{"a", `"`, `\`, `\",:`, "]}", "<é"}

func randomObject(random *rand.Rand, depth int) object {
	members := object{}
	for range random.IntN(3) {
		members[texts[random.IntN(len(texts))]] = randomValue(random, depth-1)
	}
	return members
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(4); {
	case depth > 0 && kind < 2:
		return randomObject(random, depth)
	case depth > 0 && kind == 2:
		return []any{randomValue(random, depth-1), randomValue(random, depth-1)}[:random.IntN(3)]
	}
	return []any{nil, true, 1.0, 0.5, texts[random.IntN(len(texts))]}[random.IntN(5)]
}

func encode(t *testing.T, value any) jsondiff.Value {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(t *testing.T, data jsondiff.Value) (value any) {
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	return value
}

// merge applies a patch as the API server does, which also strips nulls in lists.
func merge(target, patch any) any {
	switch patch := patch.(type) {
	case []any:
		list := []any{}
		for _, element := range patch {
			list = append(list, merge(nil, element))
		}
		return list
	case object:
		members, _ := target.(object)
		result := object{}
		maps.Copy(result, members)
		for key, value := range patch {
			if result[key] = merge(result[key], value); value == nil {
				delete(result, key)
			}
		}
		return result
	}
	return patch
}

func TestAgreesWithDecodedJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	equalPairs, lossyPatches := 0, 0
	for range 20_000 {
		before, after := randomObject(random, 3), randomObject(random, 3)
		a, b := encode(t, before), encode(t, after)
		equal := reflect.DeepEqual(before, after)
		if jsondiff.AsJSON.Equal(a, b) != equal || !reflect.DeepEqual(decode(t, a.Members().Encode()), any(before)) {
			t.Fatalf("%s and %s are equal = %v", a, b, equal)
		}
		if jsondiff.AsJSON.Survives(a, b, b) == equal || jsondiff.AsJSON.Survives(a, b, a) {
			t.Fatalf("a change from %s to %s should survive in the second only", a, b)
		}
		patch := jsondiff.MergePatch(a.Members(), b.Members(), func([]string) jsondiff.Value { return jsondiff.Value("{}") })
		result := merge(before, decode(t, patch.Body.Encode()))
		if !reflect.DeepEqual(result, decode(t, patch.Result.Encode())) || reflect.DeepEqual(result, any(after)) == patch.DropsNulls {
			t.Fatalf("from %s to %s, the patch %s gives %v; DropsNulls = %v", a, b, patch.Body.Encode(), result, patch.DropsNulls)
		}
		if equal {
			equalPairs++
		}
		if patch.DropsNulls {
			lossyPatches++
		}
	}
	if equalPairs == 0 || lossyPatches == 0 {
		t.Errorf("the samples had %d equal pairs and %d patches that drop nulls", equalPairs, lossyPatches)
	}
}

func TestSpellings(t *testing.T) {
	for _, tc := range []struct {
		a, b               string
		asJSON, asProtobuf bool
	}{
		{`{"a":1,"b":2}`, `{"b":2,"a":1}`, true, true},
		{`{"\u0061":"\u003c"}`, `{"a":"<"}`, true, true},
		{`[1,100]`, `[1.0,1e2]`, true, true},
		{`9007199254740992`, `9007199254740993`, false, false},
		{`9007199254740992.0`, `9007199254740993`, false, false},
		{`"1"`, `1`, false, false},
		{`{"a":[]}`, `{"a":null}`, false, true},
		{`{"a":[]}`, `{}`, false, true},
		{`{"a":null}`, `{}`, false, false},
		{`{"a":{}}`, `{}`, false, false},
	} {
		a, b := jsondiff.Value(tc.a), jsondiff.Value(tc.b)
		if asJSON, asProtobuf := jsondiff.AsJSON.Equal(a, b), jsondiff.AsProtobuf.Equal(b, a); asJSON != tc.asJSON || asProtobuf != tc.asProtobuf {
			t.Errorf("%+v gives %v and %v", tc, asJSON, asProtobuf)
		}
	}
}
