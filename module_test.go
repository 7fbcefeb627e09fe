package retrygen_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/mod/modfile"

	"github.com/retry-gen/retry-gen/generators"
)

const (
	rootModule = "github.com/retry-gen/retry-gen"
	kubernetes = "v0.32.0"
)

// ownRequirements are those that Kubernetes does not already force on users.
var ownRequirements = []string{"github.com/cenkalti/backoff/v4"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runGo(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}

func parseGoMod(t *testing.T, path string) *modfile.File {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	file, err := modfile.Parse(path, content, nil)
	must(t, err)
	return file
}

// TestGoMod guards the minimum versions that this module forces on its users.
func TestGoMod(t *testing.T) {
	ours := parseGoMod(t, "go.mod")
	if ours.Go.Version != "1.25.0" || ours.Toolchain != nil || len(ours.Replace)+len(ours.Exclude)+len(ours.Tool) > 0 {
		t.Error("go.mod must say go 1.25.0, with no toolchain, replace, exclude or tool")
	}
	required := map[string]bool{}
	for _, name := range []string{"k8s.io/api", "k8s.io/apimachinery", "k8s.io/client-go", "k8s.io/code-generator"} {
		required[name+"@"+kubernetes] = true
		theirs := parseGoMod(t, strings.TrimSpace(runGo(t, "list", "-m", "-f", "{{.GoMod}}", name+"@"+kubernetes)))
		for _, r := range theirs.Require {
			required[r.Mod.String()] = true
		}
	}
	for _, r := range ours.Require {
		if !required[r.Mod.String()] && !slices.Contains(ownRequirements, r.Mod.Path) {
			t.Errorf("go.mod requires %s, which Kubernetes %s does not", r.Mod, kubernetes)
		}
	}
}

func TestRuntimeImports(t *testing.T) {
	allowed := append([]string{
		rootModule + "/kretry", "k8s.io/api", "k8s.io/apimachinery", "k8s.io/client-go", "k8s.io/klog/v2", "k8s.io/utils",
		"github.com/go-logr/logr", "golang.org/x/time/rate",
		"gopkg.in/evanphx/json-patch.v4", // for kretrytest, whose users link it through client-go's fakes
	}, ownRequirements...)
	checked := 0
	must(t, filepath.WalkDir("kretry", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			checked++
			imported := strings.Trim(spec.Path.Value, `"`)
			host, _, _ := strings.Cut(imported, "/")
			if strings.Contains(host, ".") && !slices.ContainsFunc(allowed, func(root string) bool { return strings.HasPrefix(imported+"/", root+"/") }) {
				t.Errorf("%s imports %s, which every user's program would then link", path, imported)
			}
		}
		return nil
	}))
	if checked == 0 {
		t.Error("found no imports in kretry")
	}
}

// The generator cannot import the runtime, so it has a copy of these.
func TestDefaultLimitsAgree(t *testing.T) {
	flags := pflag.NewFlagSet("retry-gen", pflag.ContinueOnError)
	new(generators.Options).AddFlags(flags)
	inNanoseconds := strings.NewReplacer("time.Millisecond", "1000000", "time.Second", "1000000000")
	for flag, name := range map[string]string{
		"initial-interval": "defaultInitialInterval", "max-interval": "defaultMaxInterval", "max-elapsed": "defaultMaxElapsed",
	} {
		ours, err := flags.GetDuration(flag)
		must(t, err)
		declared := constantIn(t, "kretry", name)
		theirs, err := types.Eval(token.NewFileSet(), nil, token.NoPos, inNanoseconds.Replace(declared))
		must(t, err)
		if theirs.Value.String() != strconv.FormatInt(ours.Nanoseconds(), 10) {
			t.Errorf("--%s is %v by default, but the runtime's %s is %s", flag, ours, name, declared)
		}
	}
}

func constantIn(t *testing.T, dir, name string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	must(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].Name == name {
				return types.ExprString(spec.Values[0])
			}
		}
	}
	t.Fatalf("%s does not declare %s", dir, name)
	return ""
}

func TestGeneratorDoesNotImportTheRuntime(t *testing.T) {
	for _, dep := range strings.Fields(runGo(t, "list", "-deps", "./cmd/retry-gen")) {
		if strings.HasPrefix(dep, rootModule+"/kretry") || strings.HasPrefix(dep, "k8s.io/client-go") {
			t.Errorf("retry-gen imports %s", dep)
		}
	}
}
