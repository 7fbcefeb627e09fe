package clientset

import (
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/syntax"
)

// knownMethods are those that isObject asks about, of types whose packages it
// does not read: a first run may come before go.mod requires them.
var knownMethods = map[string][]string{
	metaV1 + ".ObjectMeta":            {"GetResourceVersion", "GetUID"},
	metaV1 + ".TypeMeta":              {"GetObjectKind"},
	"k8s.io/api/autoscaling/v1.Scale": {"GetResourceVersion", "GetUID", "GetObjectKind", "DeepCopyObject"},
}

// isObject reports whether *t is a kretry.Object. The clientset's own files
// do not say, so it reads the package that declares t.
func (cs *Clientset) isObject(t *types.Type) (bool, error) {
	has := map[string]bool{}
	err := cs.collectMethods(t, has, map[*types.Type]bool{})
	return has["GetResourceVersion"] && has["GetUID"] && has["GetObjectKind"] && has["DeepCopyObject"], err
}

// collectMethods adds the names of the methods of t, and of what it embeds or
// is defined as.
func (cs *Clientset) collectMethods(t *types.Type, has map[string]bool, seen map[*types.Type]bool) error {
	for _, name := range knownMethods[t.String()] {
		has[name] = true
	}
	if seen[t] || t.Name.Package == "" || knownMethods[t.String()] != nil {
		return nil
	}
	seen[t] = true
	_, err := cs.load(t.Name.Package)
	for name := range t.Methods {
		has[name] = true
	}
	if err == nil && t.Underlying != nil {
		return cs.collectMethods(t.Underlying, has, seen)
	}
	for _, field := range t.Members {
		if err == nil && field.Embedded {
			err = cs.collectMethods(syntax.Deref(field.Type), has, seen)
		}
	}
	return err
}
