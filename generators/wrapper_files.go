package generators

import (
	"io"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/namer"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
)

// The data of the wrapper's templates. Original is the wrapped interface, and
// Embedded the name of the field that holds it.
type (
	wrapperData struct {
		policyData
		Original string
	}

	wrapperGroupData struct {
		ID, Getter, Client string
		Original, Embedded string
	}

	wrapperKindData struct {
		Group              wrapperGroupData
		Kind               kindData
		Getter             string
		Namespaced         bool
		Original, Embedded string
	}
)

// All groups share the wrapper's package, so names start with the group's.

func groupClientName(group *clientset.Group) string {
	return group.Getter + "Client"
}

func kindInterfaceName(group *clientset.Group, kind *clientset.Kind) string {
	return group.Getter + kind.Interface.Name.Name
}

func kindStructName(group *clientset.Group, kind *clientset.Kind) string {
	return namer.IL(group.Getter) + kind.Getter
}

// genWrapper writes Clientset and New.
type genWrapper struct {
	goFile
	opts     *Options
	original *types.Type
}

func (g *genWrapper) Init(_ *generator.Context, w io.Writer) error {
	return parsedTemplates().ExecuteTemplate(w, "wrapper clientset", wrapperData{g.policyData(g.opts), g.raw.Name(g.original)})
}

// genWrapperGroup writes the wrapper of one group, and those of its kinds.
type genWrapperGroup struct {
	goFile
	group *clientset.Group
}

func (g *genWrapperGroup) groupData() wrapperGroupData {
	return wrapperGroupData{
		ID: g.group.ID, Getter: g.group.Getter, Client: groupClientName(g.group),
		Original: g.raw.Name(g.group.Interface), Embedded: g.group.Interface.Name.Name,
	}
}

func (g *genWrapperGroup) Init(_ *generator.Context, w io.Writer) error {
	return parsedTemplates().ExecuteTemplate(w, "wrapper group", g.groupData())
}

func (g *genWrapperGroup) GenerateType(_ *generator.Context, t *types.Type, w io.Writer) error {
	kind := g.kinds[t]
	data := g.kindData(kind)
	data.Interface, data.Receiver = kindInterfaceName(g.group, kind), kindStructName(g.group, kind)
	data.Identity, data.Defaults = "c.clientset.Interface", "c.clientset.defaults"
	if kind.Namespaced {
		data.Namespace = "c.namespace"
	}
	return parsedTemplates().ExecuteTemplate(w, "wrapper kind", wrapperKindData{
		Group: g.groupData(), Kind: data, Getter: kind.Getter, Namespaced: kind.Namespaced,
		Original: g.raw.Name(t), Embedded: t.Name.Name,
	})
}
