package gentest

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"text/template"
)

// A Subject is a generated clientset or wrapper whose methods are to be called.
type Subject struct {
	Name string
	// Clientset and Wrapper are import paths. Wrapper is empty for in place.
	Clientset, Wrapper string
	// WrapperOptions is Go source for the options given to New.
	WrapperOptions string
	NoFake         bool
}

var (
	packageClause = regexp.MustCompile(`(?m)^package \w+`)
	boundReceiver = regexp.MustCompile(`(?m)^func \(c \*\w+\) retryBinding\(\)`)

	callerMain = template.Must(template.New("").Parse(`package main

import (
	"encoding/json"
	"log"
	"os"

	"k8s.io/client-go/rest"

	"github.com/retry-gen/retry-gen/kretry"

	"{{.Module}}/caller"
{{- range $i, $_ := .Subjects}}
	real{{$i}} "{{.Clientset}}"
	{{if not .NoFake}}fake{{$i}} "{{.Clientset}}/fake"{{end}}
	{{with .Wrapper}}wrapper{{$i}} "{{.}}"{{end}}
{{- range $j, $_ := .Writers}}
	writer{{$i}}_{{$j}} "{{.Package}}"
{{- end}}
{{- end}}
)

var _ kretry.Option
{{range .Getters}}
type {{.}}Lister[T any] struct{ caller.Lister[T] }

func (l {{.}}Lister[T]) {{.}}(namespace string) caller.Lister[T] { return caller.Lister[T]{Cache: l.Cache, Namespace: namespace} }

func namespaced{{.}}[T any](l caller.Lister[T]) {{.}}Lister[T] { return {{.}}Lister[T]{l} }
{{end}}
func main() {
	calls := map[string][]string{}
	var err error
{{- range $i, $_ := .Subjects}}
{{- $through := "cs"}}{{if .Wrapper}}{{$through = printf "wrapper%d.New(cs, %s)" $i .WrapperOptions}}{{end}}
	calls["{{.Name}}"], err = caller.CallAll(
		func(config *rest.Config) real{{$i}}.Interface { return real{{$i}}.NewForConfigOrDie(config) },
		{{if .NoFake}}nil{{else}}func() caller.Fake { return &fake{{$i}}.Clientset{} }{{end}},
		func(cs real{{$i}}.Interface) any { return {{$through}} },
{{- range $j, $_ := .Writers}}
		caller.Writer[real{{$i}}.Interface]{Name: "{{.Name}}", New: func(cs real{{$i}}.Interface, cache *caller.Cache, opts ...kretry.CallOption) any {
			client := {{$through}}.{{.GroupGetter}}()
			lister := caller.ListerOf(client.{{.Getter}}({{if .Namespaced}}""{{end}}).Get, cache)
			return writer{{$i}}_{{$j}}.New{{.Name}}(client, {{if .Namespaced}}namespaced{{.Getter}}{{end}}(lister), opts...)
		}},
{{- end}}
	)
	if err != nil {
		log.Fatal("{{.Name}}: ", err)
	}
{{- end}}
	if err := json.NewEncoder(os.Stdout).Encode(calls); err != nil {
		log.Fatal(err)
	}
}
`))
)

// CallAll vets and builds the module in dir, and calls each generated method of
// the subjects. It returns, by subject, a line for each method.
func CallAll(t testing.TB, dir, modulePath string, subjects ...Subject) map[string][]string {
	t.Helper()
	added := Files{}
	for name, content := range Snapshot(t, filepath.Join(Root(), "test", "internal", "gentest", "caller")) {
		added["caller/"+name] = content
	}
	// Reflection cannot call the unexported retryBinding.
	files := Snapshot(t, dir)
	for name, content := range files {
		for _, binding := range boundReceiver.FindAllString(content, -1) {
			file := path.Join(path.Dir(name), "bound_client.go")
			if added[file] == "" {
				added[file] = packageClause.FindString(content) + "\n"
			}
			added[file] += fmt.Sprintf("\n%sBoundClient() any { return c.retryBinding().Client }\n", strings.TrimSuffix(binding, "retryBinding()"))
		}
	}
	type subjectData struct {
		Subject
		Writers []writer
	}
	data := struct {
		Module   string
		Subjects []subjectData
		// Getters has, as keys and values, those of the namespaced kinds that have writers.
		Getters map[string]string
	}{Module: modulePath, Getters: map[string]string{}}
	for _, subject := range subjects {
		writers := writersOf(subject, modulePath, files)
		data.Subjects = append(data.Subjects, subjectData{subject, writers})
		for _, w := range writers {
			if w.Namespaced {
				data.Getters[w.Getter] = w.Getter
			}
		}
	}
	var main strings.Builder
	Must(t, callerMain.Execute(&main, data))
	added["call/main.go"] = main.String()
	added.Write(t, dir)

	Run(t, dir, "go", "vet", "./...")
	var calls map[string][]string
	Must(t, json.Unmarshal([]byte(Run(t, dir, "go", "run", "./call")), &calls))
	return calls
}
