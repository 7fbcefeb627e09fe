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

func TestSuggestions(t *testing.T) {
	ids := []string{
		"apps/v1.Deployment", "apps/v1beta1.Deployment", "authorization/v1.SubjectAccessReview",
		"core/v1.Pod", "node/v1.RuntimeClass", "rbac/v1.Role", "rbac/v1beta1.Role",
	}
	for pattern, want := range map[string]string{
		"pods":                              "Pod",
		"apps":                              "apps/*",
		"core/v1":                           "core/v1.*",
		"Pod.v1":                            "core/v1.Pod",
		"apps/v1.Pod":                       "core/v1.Pod",
		"apps/v1.Deploymnet":                "apps/v1.Deployment",
		"Deployment.apps":                   "apps/v1.Deployment",
		"Deployment.v1beta1.apps":           "apps/v1beta1.Deployment",
		"rbac.authorization.k8s.io/v1.Role": "rbac/v1.Role",
	} {
		_, err := selector.Select(ids, []string{pattern}, nil)
		if err == nil || !strings.HasSuffix(err.Error(), `did you mean "`+want+`"?`) {
			t.Errorf("%s: got %v, want the suggestion %s", pattern, err, want)
		}
	}
}
