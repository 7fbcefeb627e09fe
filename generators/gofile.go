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

// fileData is what a template needs for a file about some kinds of a group.
type fileData struct {
	*clientset.Group
	Kinds []kindData
	Fake  bool
	// Prefix starts the names of a wrapper's writers, and is empty in place.
	Prefix string
	// Defaults is an expression for the policy, and DefaultsFunc a function to declare for it. Each may be empty.
	Defaults, DefaultsFunc string
}

type kindData struct {
	*clientset.Kind
	// Declares is the writer, or else the interface that has the methods.
	Declares string
	Client   *clientset.Client
	Defaults string
}

var parsedTemplates = template.Must(template.New("").Funcs(goFile{}.funcs()).ParseFS(templates.FS, "*.tmpl"))

// A goFile is the gengo generator of one file, which imports what its template names.
type goFile struct {
	generator.GoGenerator
	*target
	imports  *namer.DefaultImportTracker
	template string
	data     any
}

func (t *target) addFile(filename, template string, data any) {
	t.generators = append(t.generators, goFile{generator.GoGenerator{OutputFilename: filename}, t, newImportTracker(t.pkg), template, data})
}

// addKinds adds a file unless it would have no kinds.
func (t *target) addKinds(filename, template string, data fileData) {
	if len(data.Kinds) > 0 {
		t.addFile(filename, template, data)
	}
}

// addWriters adds a file with the writers of data's group.
func (t *target) addWriters(filename string, data fileData) {
	client := &clientset.Client{Namespace: "namespace", Identity: "c"}
	for _, kind := range data.Group.Kinds {
		if kind.Writer != nil {
			data.Kinds = append(data.Kinds, kindData{Kind: kind, Declares: data.Prefix + kind.Name + "Writer", Client: client, Defaults: data.Defaults})
		}
	}
	t.addKinds(filename, "writers.tmpl", data)
}

func (f goFile) Init(_ *generator.Context, w io.Writer) error {
	return template.Must(parsedTemplates.Clone()).Funcs(f.funcs()).ExecuteTemplate(w, f.template, f.data)
}

func (f goFile) Imports(*generator.Context) []string {
	return f.imports.ImportLines()
}

// funcs spell packages and types as the file must spell them.
func (f goFile) funcs() template.FuncMap {
	return template.FuncMap{
		"import": f.use,
		"kretry": func() string { return f.use(runtimePackage) },
		"type":   func(t *types.Type) string { return namer.NewRawNamer(f.pkg.Path, f.imports).Name(t) },
		"policy": f.policy,
	}
}

// use imports a package, and returns its name in the file.
func (f goFile) use(importPath string) string {
	f.imports.AddSymbol(types.Name{Package: importPath})
	return f.imports.LocalNameOf(importPath)
}

// policy returns the calls, such as WithMaxAttempts(5), that the flags ask for.
func (f goFile) policy() (calls []string) {
	if f.given("initial-interval") || f.given("max-interval") {
		calls = append(calls, fmt.Sprintf("WithInterval(%s, %s)", f.duration(f.initialInterval), f.duration(f.maxInterval)))
	}
	if f.given("max-attempts") {
		calls = append(calls, fmt.Sprintf("WithMaxAttempts(%d)", f.maxAttempts))
	}
	if f.given("max-elapsed") {
		calls = append(calls, fmt.Sprintf("WithMaxElapsed(%s)", f.duration(f.maxElapsed)))
	}
	return calls
}

// duration spells d in the largest unit that leaves no remainder.
func (f goFile) duration(d time.Duration) string {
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
