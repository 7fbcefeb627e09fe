package generators

import (
	"fmt"
	"io"
	"text/template"
	"time"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/namer"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/templates"
)

const runtimePackage = "github.com/retry-gen/retry-gen/kretry"

// The data of the templates. Each Defaults is an expression for the policy, or empty.
type (
	methodsData struct {
		Kinds    []kindData
		Fake     bool
		Defaults string
	}

	groupData struct {
		*clientset.Group
		Wrapped []kindData
	}

	kindData struct {
		*clientset.Kind
		// Declares is the interface that has the methods, and Client implements them.
		Declares string
		Client   *clientset.Client
		Defaults string
	}

	writersData struct {
		Writers []writerData
		// Group is the group's getter in a wrapper, and empty in place.
		Group string
		// DefaultsFunc is a function to declare for Defaults, or empty.
		Defaults, DefaultsFunc string
	}

	writerData struct {
		*clientset.Kind
		Type string
		// Client names client-gen's interface with the kind's getter, if there is one.
		Client, Defaults string
	}
)

var parsedTemplates = template.Must(template.New("").Funcs(goFile[struct{}]{}.funcs()).ParseFS(templates.FS, "*.tmpl"))

// A goFile is the gengo generator of one file, which imports what its template names.
type goFile[Data any] struct {
	generator.GoGenerator
	pkg      *packagePlan
	imports  *namer.DefaultImportTracker
	template string
	data     Data
}

func addFile[Data any](pkg *packagePlan, filename, template string, data Data) {
	pkg.generators = append(pkg.generators, goFile[Data]{generator.GoGenerator{OutputFilename: filename}, pkg, newImportTracker(pkg), template, data})
}

func (f goFile[Data]) Init(_ *generator.Context, w io.Writer) error {
	return template.Must(parsedTemplates.Clone()).Funcs(f.funcs()).ExecuteTemplate(w, f.template, f.data)
}

func (f goFile[Data]) Imports(*generator.Context) []string {
	return f.imports.ImportLines()
}

// funcs spell packages and types as the file must spell them.
func (f goFile[Data]) funcs() template.FuncMap {
	return template.FuncMap{
		"import": f.use,
		"kretry": func() string { return f.use(runtimePackage) },
		"type":   func(t *types.Type) string { return namer.NewRawNamer(f.pkg.Path, f.imports).Name(t) },
		"policy": f.policy,
	}
}

// use imports a package, and returns its name in the file.
func (f goFile[Data]) use(importPath string) string {
	f.imports.AddSymbol(types.Name{Package: importPath})
	return f.imports.LocalNameOf(importPath)
}

// policy returns the calls, such as WithMaxAttempts(5), that the flags ask for.
func (f goFile[Data]) policy() (calls []string) {
	opts := f.pkg.opts
	if initial, limit, ok := opts.intervals(); ok {
		calls = append(calls, fmt.Sprintf("WithInterval(%s, %s)", f.duration(initial), f.duration(limit)))
	}
	if opts.MaxAttempts != nil {
		calls = append(calls, fmt.Sprintf("WithMaxAttempts(%d)", *opts.MaxAttempts))
	}
	if opts.MaxElapsed != nil {
		calls = append(calls, fmt.Sprintf("WithMaxElapsed(%s)", f.duration(*opts.MaxElapsed)))
	}
	return calls
}

// duration spells d in the largest unit that leaves no remainder.
func (f goFile[Data]) duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	size, unit := time.Nanosecond, "Nanosecond"
	for larger, name := range map[time.Duration]string{
		time.Microsecond: "Microsecond", time.Millisecond: "Millisecond", time.Second: "Second", time.Minute: "Minute", time.Hour: "Hour",
	} {
		if d%larger == 0 && larger > size {
			size, unit = larger, name
		}
	}
	return fmt.Sprintf("%d*%s.%s", d/size, f.use("time"), unit)
}
