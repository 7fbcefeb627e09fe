package generators

import (
	"fmt"
	"time"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/namer"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/locate"
)

// bindingMethod is the one unexported method that the templates declare.
const bindingMethod = "retryBinding"

// methodLocals are the parameters and variables of the methods' templates.
var methodLocals = []string{"c", "cs", "ctx", "defaults", "mutate", "name", "namespace", "opts"}

// The data of the templates. Every type and package in it is already spelled
// as the file must spell it.
type (
	policyData struct {
		Runtime string
		// Options are calls such as kretry.WithMaxAttempts(5).
		Options []string
	}

	kindData struct {
		Runtime  string
		Name, ID string
		// Interface declares the methods, and Receiver implements them.
		Interface, Receiver string
		Object              string
		// Namespace, Identity and Defaults are expressions, or empty.
		Namespace, Identity, Defaults string
		Verbs                         []string
		Methods                       []methodData
	}

	methodData struct {
		Runtime, Context   string
		Name, Kind, Object string
		Subresource        *clientset.Subresource
	}
)

// A goFile is what all generators share: a file that imports what it names.
type goFile struct {
	generator.GoGenerator
	imports *namer.DefaultImportTracker
	raw     namer.Namer
	// kinds finds the kind of the interface that gengo passes to GenerateType.
	kinds map[*types.Type]*clientset.Kind
}

// newGoFile returns a file about the kinds. No import takes one of the locals' names.
func newGoFile(pkg *packagePlan, filename string, kinds []*clientset.Kind, locals []string) goFile {
	imports := newImportTracker(pkg, locals)
	file := goFile{
		GoGenerator: generator.GoGenerator{OutputFilename: filename},
		imports:     imports,
		raw:         namer.NewRawNamer(pkg.existing.Path, imports),
		kinds:       make(map[*types.Type]*clientset.Kind, len(kinds)),
	}
	for _, kind := range kinds {
		file.kinds[kind.Interface] = kind
	}
	return file
}

func (f *goFile) Filter(_ *generator.Context, t *types.Type) bool {
	return f.kinds[t] != nil
}

func (f *goFile) Imports(*generator.Context) []string {
	return f.imports.ImportLines()
}

// use imports a package, and returns its name in the file.
func (f *goFile) use(importPath string) string {
	f.imports.AddSymbol(types.Name{Package: importPath})
	return f.imports.LocalNameOf(importPath)
}

// kindData fills in what does not depend on the mode.
func (f *goFile) kindData(kind *clientset.Kind) kindData {
	data := kindData{Runtime: f.use(locate.RuntimePackage), Name: kind.Name, ID: kind.ID, Verbs: kind.Verbs}
	for _, method := range kind.Methods {
		data.Methods = append(data.Methods, methodData{
			Runtime:     data.Runtime,
			Context:     f.use("context") + ".Context",
			Name:        method.Name,
			Kind:        kind.Name,
			Object:      f.raw.Name(method.Object),
			Subresource: method.Subresource,
		})
	}
	data.Object = f.raw.Name(kind.Object)
	return data
}

func (f *goFile) policyData(opts *Options) policyData {
	data := policyData{Runtime: f.use(locate.RuntimePackage)}
	add := func(option, args string) { data.Options = append(data.Options, data.Runtime+"."+option+"("+args+")") }
	if initial, limit, ok := opts.intervals(); ok {
		add("WithInterval", f.duration(initial)+", "+f.duration(limit))
	}
	if opts.MaxAttempts != nil {
		add("WithMaxAttempts", fmt.Sprint(*opts.MaxAttempts))
	}
	if opts.MaxElapsed != nil {
		add("WithMaxElapsed", f.duration(*opts.MaxElapsed))
	}
	return data
}

// duration spells d in the largest unit that leaves no remainder.
func (f *goFile) duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	size, unit := time.Nanosecond, "Nanosecond"
	for _, larger := range []struct {
		size time.Duration
		unit string
	}{
		{time.Microsecond, "Microsecond"}, {time.Millisecond, "Millisecond"},
		{time.Second, "Second"}, {time.Minute, "Minute"}, {time.Hour, "Hour"},
	} {
		if d%larger.size == 0 {
			size, unit = larger.size, larger.unit
		}
	}
	return fmt.Sprintf("%d*%s.%s", d/size, f.use("time"), unit)
}
