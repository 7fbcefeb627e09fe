package clientset

import (
	"slices"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/syntax"
)

// hasMetadata reports whether t embeds ObjectMeta, directly or not. The clientset's own files
// do not say, so it reads the package that declares t. outer are the types that led to t.
func (cs *Clientset) hasMetadata(t *types.Type, outer ...*types.Type) (found bool, err error) {
	// The packages of these types are not read: a first run may come before go.mod requires them.
	switch name := t.String(); {
	case name == metaV1+".ObjectMeta" || name == "k8s.io/api/autoscaling/v1.Scale":
		return true, nil
	case name == metaV1+".TypeMeta" || t.Name.Package == "" || slices.Contains(outer, t):
		return false, nil
	}
	if _, err = cs.load(t.Name.Package); err == nil && t.Underlying != nil {
		return cs.hasMetadata(t.Underlying, append(outer, t)...)
	}
	for _, field := range t.Members {
		if field.Embedded && !found && err == nil {
			found, err = cs.hasMetadata(syntax.Deref(field.Type), append(outer, t)...)
		}
	}
	return found, err
}
