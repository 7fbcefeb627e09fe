package selector_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/internal/selector"
)

func TestSelect(t *testing.T) {
	ids := []string{"apps/v1.Deployment", "apps/v1.ReplicaSet", "apps/v1beta1.Deployment", "cilium.io/v2.Node"}
	for _, tc := range []struct {
		include, exclude string
		want             []int
	}{
		{"", "", []int{0, 1, 2, 3}},
		{"Deployment", "", []int{0, 2}},
		{"apps/v1.Deployment Node", "", []int{0, 3}},
		{"apps/v1.*", "", []int{0, 1}},
		{"apps/*", "ReplicaSet", []int{0, 2}},
		{"", "*/v1beta1.* cilium.io/v2.Node", []int{0, 1}},
		{"Node", "Node", nil},
	} {
		selected, err := selector.Select(ids, strings.Fields(tc.include), strings.Fields(tc.exclude))
		var got []int
		for i, id := range ids {
			if selected[id] {
				got = append(got, i)
			}
		}
		if err != nil || !slices.Equal(got, tc.want) {
			t.Errorf("include %q, exclude %q: got %v, %v; want %v", tc.include, tc.exclude, got, err, tc.want)
		}
	}
}
