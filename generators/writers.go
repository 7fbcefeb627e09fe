package generators

import (
	"fmt"
	"io"
	"strings"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/locate"
)

// writerLocals are the parameters and variables of the writers' templates.
var writerLocals = []string{"c", "client", "ctx", "desired", "err", "lister", "mutate", "name", "namespace", "obj", "ok", "opts", "status", "w", "wrapped"}

// The data of the writers' templates.
type (
	writersData struct {
		Runtime string
		// DefaultsFunc is empty unless the wrapper declares GroupClient.
		DefaultsFunc, GroupClient string
	}

	writerData struct {
		*clientset.Writer
		// Reflect is imported only for a status that is a pointer.
		Runtime, Context, Reflect string
		Name, Kind, ID, Getter    string
		Namespaced                bool
		// Object is a pointer to Struct.
		Object, Struct, StatusType     string
		TypeParameters, Client, Lister string
		// Defaults is an expression, or empty.
		Defaults string
		Verbs    []string
	}
)

// genWriters writes the writers of one group.
type genWriters struct {
	goFile
	group   *clientset.Group
	writers map[*clientset.Kind]*clientset.Writer
	// prefix starts the name of each writer. It is empty in place.
	prefix string
	// defaults is an expression for the policy, and defaultsFunc a function to declare for it. Either may be empty.
	defaults, defaultsFunc string
}

// planWriters adds the file with the group's writers, if it gets any.
func (p *plan) planWriters(planned *packagePlan, filename string, g genWriters) {
	kinds := filter(g.group.Kinds, p.selected.wantsWriter)
	if len(kinds) == 0 {
		return
	}
	g.goFile, g.writers = newGoFile(planned, filename, kinds, writerLocals), p.selected.writers
	if g.defaultsFunc != "" {
		planned.names[g.defaultsFunc]++
	}
	for _, kind := range kinds {
		planned.names[g.writerName(kind)]++
		planned.names["New"+g.writerName(kind)]++
	}
	planned.generators = append(planned.generators, &g)
	p.result.Writers += len(kinds)
}

func (g *genWriters) writerName(kind *clientset.Kind) string {
	return g.prefix + kind.Name + "Writer"
}

func (g *genWriters) Init(_ *generator.Context, w io.Writer) error {
	return parsedTemplates().ExecuteTemplate(w, "writers prologue", writersData{g.use(locate.RuntimePackage), g.defaultsFunc, groupClientName(g.group)})
}

func (g *genWriters) GenerateType(_ *generator.Context, t *types.Type, w io.Writer) error {
	kind := g.kinds[t]
	data := writerData{
		Writer: g.writers[kind], Runtime: g.use(locate.RuntimePackage), Context: g.use("context") + ".Context",
		Name: g.writerName(kind), Kind: kind.Name, ID: kind.ID, Getter: kind.Getter, Namespaced: kind.Namespaced,
		Object: g.raw.Name(kind.Object), Struct: g.raw.Name(kind.Object.Elem), Defaults: g.defaults, Verbs: kind.Verbs,
	}
	if data.Status != nil {
		data.StatusType = g.raw.Name(data.Status.Type)
		if data.Status.IsPointer {
			data.Reflect = g.use("reflect")
		}
	}
	getterOf := func(result string) string {
		if kind.Namespaced {
			return fmt.Sprintf("interface{ %s(namespace string) %s }", kind.Getter, result)
		}
		return fmt.Sprintf("interface{ %s() %s }", kind.Getter, result)
	}

	var parameters []string
	switch pkg, getter := g.group.Package, kind.Getter+"Getter"; {
	case g.prefix != "":
		// The wrapper's getter returns a wider interface than the original's, and both must fit.
		parameters, data.Client = append(parameters, "C "+g.raw.Name(t)), getterOf("C")
	case pkg.Embeds(g.group.Interface.Name.Name, getter) && pkg.Decls[getter+"."+kind.Getter] != nil:
		data.Client = getter
	default:
		data.Client = getterOf(g.raw.Name(t))
	}
	// A lister is taken by its shape, so that no package of listers is imported.
	data.Lister = fmt.Sprintf("interface{ Get(name string) (%s, error) }", data.Object)
	if kind.Namespaced {
		parameters, data.Lister = append(parameters, "L "+data.Lister), getterOf("L")
	}
	data.TypeParameters = strings.Join(parameters, ", ")
	return parsedTemplates().ExecuteTemplate(w, "writer", data)
}
