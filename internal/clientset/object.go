package clientset

import (
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/syntax"
)

// isObject reports whether *t is a kretry.Object. The clientset's own files
// do not say, so it reads the package that declares t.
func (cs *Clientset) isObject(t *types.Type) (bool, error) {
	// A first run may come before go.mod requires k8s.io/api.
	if t.String() == "k8s.io/api/autoscaling/v1.Scale" {
		return true, nil
	}
	has := map[string]bool{}
	if err := cs.collectMethods(t, has, map[*types.Type]bool{}); err != nil {
		return false, err
	}
	return has["GetResourceVersion"] && has["GetUID"] && has["GetObjectKind"] && has["DeepCopyObject"], nil
}

// collectMethods adds the names of the methods of t, and of what it embeds or
// is defined as.
func (cs *Clientset) collectMethods(t *types.Type, has map[string]bool, seen map[*types.Type]bool) error {
	if seen[t] || t.Name.Package == "" {
		return nil
	}
	seen[t] = true
	if t.Name.Package == metaV1 {
		switch t.Name.Name {
		case "ObjectMeta":
			has["GetResourceVersion"], has["GetUID"] = true, true
			return nil
		case "TypeMeta":
			has["GetObjectKind"] = true
			return nil
		}
	}
	if _, err := cs.load(t.Name.Package); err != nil {
		return err
	}
	for name := range t.Methods {
		has[name] = true
	}
	if t.Underlying != nil {
		return cs.collectMethods(t.Underlying, has, seen)
	}
	for _, field := range t.Members {
		if field.Embedded {
			if err := cs.collectMethods(syntax.Deref(field.Type), has, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
