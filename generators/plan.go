package generators

import (
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/gengo/v2/generator"

	"github.com/retry-gen/retry-gen/internal/clientset"
	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// A plan says what a run does to each package, and what stands in its way.
type plan struct {
	opts     *Options
	packages []*packagePlan
	// obstacles stop the run, unless all are nil.
	obstacles []error
	result    Result
}

// A packagePlan becomes one gengo target. Output in its directory that none of
// its generators writes is removed.
type packagePlan struct {
	// Package is the code that others have written there.
	*syntax.Package
	opts       *Options
	header     header.Header
	generators []generator.Generator
	// names counts the declarations that the generators make of each top-level
	// name, and of each "Type.Method" that could collide.
	names map[string]int
	// contents has, by name, the new content of files.
	contents map[string][]byte
}

func (p *plan) addPackage(pkg *syntax.Package, cs *input) *packagePlan {
	existing := [][]byte{cs.source}
	if earlier := pkg.Source.File(source.MethodsFile); earlier != nil {
		existing = append(existing, earlier.Content)
	}
	planned := &packagePlan{
		Package: pkg, opts: p.opts, header: cs.header.WithYear(time.Now().UTC().Year(), existing...),
		names: map[string]int{}, contents: map[string][]byte{},
	}
	for _, file := range pkg.Source.Files {
		p.refuse(pkg.Source.CheckStub(file, planned.header))
	}
	p.packages = append(p.packages, planned)
	return planned
}

// planWriters adds a file with the group's writers, if it gets any. It completes data.
func (p *plan) planWriters(planned *packagePlan, filename string, group *clientset.Group, data writersData) {
	for _, kind := range group.Kinds {
		if kind.Writer == nil {
			continue
		}
		writer := writerData{Kind: kind, Type: data.Group + kind.Name + "Writer", Defaults: data.Defaults}
		if getter := kind.Getter + "Getter"; data.Group == "" && planned.Embeds(group.Interface.Name.Name, getter) && planned.Decls[getter+"."+kind.Getter] != nil {
			writer.Client = getter
		}
		planned.declare(writer.Type, "New"+writer.Type)
		data.Writers = append(data.Writers, writer)
	}
	if len(data.Writers) == 0 {
		return
	}
	if data.DefaultsFunc != "" {
		planned.declare(data.DefaultsFunc)
	}
	addFile(planned, filename, "writers.tmpl", data)
}

func (p *plan) refuse(obstacle error) {
	p.obstacles = append(p.obstacles, obstacle)
}

func (p *plan) warn(warning error) {
	p.result.Warnings = append(p.result.Warnings, warning.Error())
}

func (p *packagePlan) declare(names ...string) {
	for _, name := range names {
		p.names[name]++
	}
}

// checkNames reports each of p.names that is taken already, or wanted twice.
func (p *packagePlan) checkNames() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.names)) {
		if decl := p.Decls[name]; decl != nil {
			errs = append(errs, problem.At(decl.Pos, "%s is a name that retry-gen would declare; rename it, leave its kind out with --exclude, "+
				"or write a wrapper into another --output-dir", name))
		} else if p.names[name] > 1 {
			errs = append(errs, problem.In(p.Dir, "two groups or kinds would both need the name %s; leave one out with --exclude", name))
		}
	}
	return errors.Join(errs...)
}
