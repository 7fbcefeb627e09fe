// Command gengoloader loads packages with gengo's own loader, which is what
// retry-gen's speed is measured against. With -compare, it then checks that
// retry-gen's loader gives the same types.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"k8s.io/gengo/v2/parser"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/syntax"
)

func main() {
	compare := flag.Bool("compare", false, "compare the Universe with retry-gen's")
	flag.Parse()
	p := parser.New()
	if err := p.LoadPackages(flag.Args()...); err != nil {
		log.Fatal(err)
	}
	universe, err := p.NewUniverse()
	if err != nil {
		log.Fatal(err)
	}
	if !*compare {
		return
	}
	agreed := 0
	ourUniverse := types.Universe{}
	for _, path := range p.UserRequestedPackages() {
		ours, err := syntax.LoadDir(ourUniverse, path, universe[path].Dir)
		if err != nil {
			log.Fatal(err)
		}
		want, got := facts(universe[path]), facts(ours.Package)
		all := maps.Clone(want)
		maps.Copy(all, got)
		for _, key := range slices.Sorted(maps.Keys(all)) {
			if want[key] == got[key] {
				agreed++
			} else {
				fmt.Printf("%s.%s: gengo has %q, retry-gen %q\n", path, key, want[key], got[key])
			}
		}
	}
	fmt.Println(agreed, "facts agree")
}

// facts describes what retry-gen decides by: the package's name, its structs'
// fields, and its interfaces' methods.
func facts(pkg *types.Package) map[string]string {
	facts := map[string]string{"package": pkg.Name}
	for name, t := range pkg.Types {
		switch t.Kind {
		case types.Struct:
			facts[name] = "struct"
			for _, member := range t.Members {
				facts[name+"."+member.Name] = fmt.Sprint("field, embedded: ", member.Embedded)
			}
		case types.Interface:
			if len(t.Methods) > 0 { // retry-gen does not declare client-gen's empty placeholders.
				facts[name] = "interface"
			}
			for method, m := range t.Methods {
				facts[name+"."+method] = fmt.Sprint(list(m.Signature.Parameters), m.Signature.Variadic, list(m.Signature.Results))
			}
		}
	}
	return facts
}

func list(params []*types.ParamResult) string {
	var described []string
	for _, param := range params {
		if param.Type.Kind == types.Map || param.Type.Kind == types.Unsupported { // retry-gen does not read maps.
			described = append(described, "?")
		} else {
			described = append(described, param.Type.String())
		}
	}
	return "(" + strings.Join(described, ", ") + ")"
}
