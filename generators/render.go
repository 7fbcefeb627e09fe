package generators

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"

	"k8s.io/gengo/v2/generator"

	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/parallel"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/tree"
	"github.com/retry-gen/retry-gen/templates"
)

const cannotBeGenerated = "cannot be generated: %w; check that the clientset compiles, and if it does, report this as a bug"

var parsedTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.ParseFS(templates.FS, "*.tmpl"))
})

// render runs the package's generators, and returns how its directory must change.
func (p *packagePlan) render() ([]tree.Change, error) {
	if len(p.generators) == 0 {
		return tree.Compare(p.dir, p.edits)
	}
	var files memoryFiles
	// gengo filters the whole Order for each target, so one that has only this
	// package's kinds keeps a run linear in the number of packages.
	context := &generator.Context{Universe: p.universe, FileTypes: map[string]generator.FileType{generator.GoFileType: &files}}
	for _, kind := range p.kinds {
		context.Order = append(context.Order, kind.Interface)
	}
	err := context.ExecuteTarget(generator.SimpleTarget{
		PkgName: p.name,
		PkgPath: p.existing.Path,
		// gengo creates PkgDir even for files in memory. "." exists, so --verify creates nothing.
		PkgDir:         ".",
		HeaderComment:  p.header.Above(header.Marker),
		GeneratorsFunc: func(*generator.Context) []generator.Generator { return p.generators },
	})
	if err != nil {
		return nil, problem.In(p.dir.Path, cannotBeGenerated, err)
	}
	contents, err := parallel.Map(files, p.assemble)
	wanted := maps.Clone(p.edits)
	for i, file := range files {
		wanted[file.Name] = contents[i]
	}
	changes, compareErr := tree.Compare(p.dir, wanted)
	return changes, errors.Join(err, compareErr)
}

// memoryFiles is a gengo FileType that only collects the files. gengo's own
// truncates the destination before it formats.
type memoryFiles []*generator.File

func (m *memoryFiles) AssembleFile(file *generator.File, _ string) error {
	*m = append(*m, file)
	return nil
}

func (p *packagePlan) assemble(file *generator.File) ([]byte, error) {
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
	path := filepath.Join(p.dir.Path, file.Name)
	code, err := format.Source(src.Bytes())
	if err != nil {
		return nil, problem.In(path, cannotBeGenerated, err)
	}
	if len(file.Header)+len(code) > source.MaxSize {
		return nil, problem.In(path, "would be larger than the limit of 16 MiB for a source file; select fewer kinds with --include")
	}
	return slices.Concat(file.Header, code), nil
}
