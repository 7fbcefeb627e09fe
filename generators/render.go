package generators

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/gengo/v2/generator"

	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/tree"
)

// render returns the plan's result, or all that stands in its way.
func (p *plan) render() (*Result, error) {
	for _, pkg := range p.packages {
		p.refuse(pkg.checkNames())
	}
	if err := errors.Join(p.obstacles...); err != nil {
		return nil, err
	}
	for _, pkg := range p.packages {
		changes, err := pkg.render()
		if err != nil {
			return nil, err
		}
		p.result.changes = append(p.result.changes, changes...)
	}
	slices.SortFunc(p.result.changes, func(a, b tree.Change) int { return strings.Compare(a.Path, b.Path) })
	for _, change := range p.result.changes {
		if change.IsRemoval() {
			p.result.Remove = append(p.result.Remove, change.Path)
		} else {
			p.result.Write = append(p.result.Write, change.Path)
		}
	}
	return &p.result, nil
}

// render runs the package's generators, and returns how its directory must change.
func (p *packagePlan) render() ([]tree.Change, error) {
	context := &generator.Context{FileTypes: map[string]generator.FileType{generator.GoFileType: p}}
	err := context.ExecuteTarget(generator.SimpleTarget{
		PkgName: p.Name,
		// gengo creates PkgDir even for files in memory. "." exists, so --verify creates nothing.
		PkgDir:         ".",
		HeaderComment:  p.header.Above(header.Marker),
		GeneratorsFunc: func(*generator.Context) []generator.Generator { return p.generators },
	})
	if err != nil {
		return nil, err
	}
	return tree.Compare(p.Source, p.contents)
}

// AssembleFile makes p a gengo FileType that keeps files in memory. gengo's own
// truncates the destination before it formats.
func (p *packagePlan) AssembleFile(file *generator.File, _ string) error {
	path := filepath.Join(p.Dir, file.Name)
	if old := p.Source.File(file.Name); old != nil && !old.IsOutput {
		return problem.In(old.Path, "differs only in case from %s, which retry-gen writes; rename it", file.Name)
	}
	var src bytes.Buffer
	fmt.Fprintf(&src, "package %s\n\n", file.PackageName)
	if len(file.Imports) > 0 {
		var standard, others []string // gofmt sorts each.
		for line := range file.Imports {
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
	if err != nil {
		return problem.In(path, "cannot be generated: %w; check that the clientset compiles, and if it does, report this as a bug", err)
	}
	if len(file.Header)+len(code) > source.MaxSize {
		return problem.In(path, "would be larger than the limit of 16 MiB for a source file; select fewer kinds with --include")
	}
	p.contents[file.Name] = slices.Concat(file.Header, code)
	return nil
}
