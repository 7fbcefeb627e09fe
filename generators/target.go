package generators

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/gengo/v2/generator"
	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/header"
	"github.com/retry-gen/retry-gen/internal/problem"
	"github.com/retry-gen/retry-gen/internal/source"
	"github.com/retry-gen/retry-gen/internal/syntax"
)

// A target is a package that a run may change. Output in its directory that none of
// its generators writes is removed.
type target struct {
	*run
	// pkg is the code that others have written there.
	pkg        *syntax.Package
	header     header.Header
	generators []generator.Generator
}

func (r *run) addTarget(pkg *syntax.Package, cs input) *target {
	existing := [][]byte{cs.File.Old}
	if earlier := pkg.Source.File(source.MethodsFile); earlier != nil {
		existing = append(existing, earlier.Old)
	}
	t := &target{run: r, pkg: pkg, header: cs.header.WithYear(time.Now().UTC().Year(), existing...)}
	r.targets = append(r.targets, t)
	return t
}

// execute runs the generators. It then reads the package as they leave it, which
// shows the names that would be declared twice, or not at all.
func (t *target) execute() error {
	context := &generator.Context{FileTypes: map[string]generator.FileType{generator.GoFileType: t}}
	err := context.ExecuteTarget(generator.SimpleTarget{
		PkgName: t.pkg.Name,
		// gengo creates PkgDir even for files in memory. "." exists, so --verify creates nothing.
		PkgDir:         ".",
		HeaderComment:  t.header.Above(header.Marker),
		GeneratorsFunc: func(*generator.Context) []generator.Generator { return t.generators },
	})
	if err != nil {
		return err
	}
	after, err := syntax.Load(types.Universe{}, t.pkg.Path, t.pkg.Source)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(after.Clashes)) {
		if other := after.Clashes[name]; other.File.IsOutput {
			t.refuse(problem.In(t.pkg.Dir, "two groups or kinds would both need the name %s; leave one out with --exclude", name))
		} else {
			t.refuse(problem.At(other.Pos, "%s is a name that retry-gen would declare; rename it, leave its kind out with --exclude, "+
				"or write a wrapper into another --output-dir", name))
		}
	}
	if t.OutputDir == "" {
		t.refuse(t.writePlaceholders(t.unhookedKinds(after)))
	}
	changes, err := t.pkg.Source.Changes(t.header)
	t.changes = append(t.changes, changes...)
	return err
}

// AssembleFile makes t a gengo FileType that keeps files in memory. gengo's own
// truncates the destination before it formats.
func (t *target) AssembleFile(file *generator.File, _ string) error {
	out := t.pkg.Source.Open(file.Name)
	if !out.IsOutput {
		return problem.In(out.Path, "differs only in case from %s, which retry-gen writes; rename it", file.Name)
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
		return problem.In(out.Path, "cannot be generated: %w; check that the clientset compiles, and if it does, report this as a bug", err)
	}
	if out.New = slices.Concat(file.Header, code); len(out.New) > source.MaxSize {
		return problem.In(out.Path, "would be larger than the limit of 16 MiB for a source file; select fewer kinds with --include")
	}
	return nil
}
