package generators

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/parallel"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/tree"
	"github.com/retry-gen/retry-gen/templates"
)

var parsedTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.ParseFS(templates.FS, "*.tmpl"))
})

// A destination is a package that files are generated into.
type destination struct {
	name, path, dir string
	header          header.Header
	universe        types.Universe
	// declares reports whether a top-level name is taken in the package.
	declares func(name string) bool
}

// An output is a file to generate, and the kinds that it is about.
type output struct {
	destination *destination
	generator   generator.Generator
	kinds       []*clientset.Kind
}

// render runs each output as a gengo target, and hands the files to plan.
func render(outputs []output, plan *tree.Plan) error {
	return parallel.Each(outputs, func(out output) error {
		file := &memoryFile{}
		// A context with only the file's own kinds keeps the work linear: gengo
		// filters the whole Order for each target and generator.
		context := &generator.Context{
			Universe:  out.destination.universe,
			FileTypes: map[string]generator.FileType{generator.GoFileType: file},
		}
		for _, kind := range out.kinds {
			context.Order = append(context.Order, kind.Interface)
		}
		path := filepath.Join(out.destination.dir, out.generator.Filename())
		err := context.ExecuteTarget(generator.SimpleTarget{
			PkgName: out.destination.name,
			PkgPath: out.destination.path,
			// gengo creates this directory even for a file in memory, and
			// --verify must create nothing.
			PkgDir:         ".",
			HeaderComment:  out.destination.header.Above(header.Marker),
			GeneratorsFunc: func(*generator.Context) []generator.Generator { return []generator.Generator{out.generator} },
		})
		if err != nil {
			return problem.In(path, "cannot be generated: %w; check that the clientset compiles, and if it does, report this as a bug", err)
		}
		return plan.Generate(path, file.content)
	})
}

// A memoryFile is a gengo FileType that keeps the file. gengo's own truncates
// the destination before it formats, and runs gofmt as a process.
type memoryFile struct {
	content []byte
}

func (m *memoryFile) AssembleFile(file *generator.File, _ string) error {
	var src bytes.Buffer
	fmt.Fprintf(&src, "package %s\n\n", file.PackageName)
	if len(file.Imports) > 0 {
		var standard, others []string
		for _, line := range slices.Sorted(maps.Keys(file.Imports)) {
			if strings.HasPrefix(line, `"`) && !strings.Contains(line, ".") {
				standard = append(standard, line)
			} else {
				others = append(others, line)
			}
		}
		fmt.Fprintf(&src, "import (\n%s\n\n%s\n)\n", strings.Join(standard, "\n"), strings.Join(others, "\n"))
	}
	src.Write(file.Body.Bytes())
	code, err := format.Source(src.Bytes())
	m.content = slices.Concat(file.Header, code)
	return err
}
