package generators

import (
	"io"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/expansion"
)

// genMethods writes the zz_generated.retry.go of a typed package, or of its fake.
type genMethods struct {
	goFile
	opts *Options
	fake bool
	// clients lacks the kinds that get nothing, but whose hand-written expansion
	// embeds our interface all the same.
	clients map[*clientset.Kind]*clientset.Client
}

func (g *genMethods) Init(_ *generator.Context, w io.Writer) error {
	return parsedTemplates().ExecuteTemplate(w, "in-place prologue", g.policyData(g.opts))
}

func (g *genMethods) GenerateType(_ *generator.Context, t *types.Type, w io.Writer) error {
	kind := g.kinds[t]
	client := g.clients[kind]
	if client == nil {
		return parsedTemplates().ExecuteTemplate(w, "retry expansion", kindData{Name: kind.Name, Interface: kind.Name + expansion.RetrySuffix})
	}
	data := g.kindData(kind)
	data.Interface, data.Receiver, data.Defaults = kind.Name+expansion.RetrySuffix, client.Name, g.opts.inPlaceDefaults()
	if client.Namespace != "" {
		data.Namespace = "c." + client.Namespace
	}
	if client.Identity != "" {
		data.Identity = "c." + client.Identity
	}
	if !g.fake {
		if err := parsedTemplates().ExecuteTemplate(w, "retry expansion", data); err != nil {
			return err
		}
	}
	return parsedTemplates().ExecuteTemplate(w, "methods", data)
}

// genStub writes widget_expansion.go, which hooks the methods into WidgetInterface.
type genStub struct {
	goFile
	kind *clientset.Kind
}

func (g *genStub) Init(_ *generator.Context, w io.Writer) error {
	return parsedTemplates().ExecuteTemplate(w, "stub.tmpl", g.kind.Name)
}
