package syntax

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/gengo/v2/types"

	"github.com/retry-gen/retry-gen/internal/source"
)

func read(src string) (*Package, error) {
	return Load(types.Universe{}, "example.com/p", &source.Dir{Path: "dir", Files: []*source.File{{Path: "dir/file.go", New: []byte(src)}}})
}

var signatures = []struct{ imports, param, want string }{
	{`x "a/b"`, "*x.T", "*a/b.T"},
	{`"a/v1"`, "[]v1.T", "[]a/v1.T"},
	{`"a/v1"; v1 "b/v1"`, "v1.T", "b/v1.T"},
	{`"a/core/v2"; "b/core"`, "core.T", "b/core.T"},
	{`"a/klog/v2"`, "klog.T", "a/klog/v2.T"},
	{`"a/klog/v2"; "a/go-yaml.v3"`, "yaml.T, _ klog.T", "a/go-yaml.v3.T"},
	{`"a/one"; "a/two"`, "x.T", "?"},
	{`"a/g"`, "(*g.Client[int, T])", "*a/g.Client"},
	{``, "T", "example.com/p.T"},
	{``, "...string", "[]string"},
	{``, "map[string]*T", "?"},
	{``, "chan T", "?"},
	{``, strings.Repeat("*", 5000) + "T", "?"},
}

func signatureFile(imports, param string) string {
	return fmt.Sprintf("package p; import (%s); type I interface{ M(_ %s) }", imports, param)
}

func TestTypesAreResolved(t *testing.T) {
	for _, tc := range signatures {
		pkg, err := read(signatureFile(tc.imports, tc.param))
		if err != nil {
			t.Fatal(err)
		}
		if got := pkg.Types["I"].Methods["M"].Signature.Parameters[0].Type.String(); got != tc.want {
			t.Errorf("%.40s with import (%s): got %s, want %s", tc.param, tc.imports, got, tc.want)
		}
	}
}

const cyclic = `package p; type A interface{ B; M() }; type B interface{ A; Missing; N() }`

func TestCyclicEmbedding(t *testing.T) {
	pkg, err := read(cyclic)
	if err != nil {
		t.Fatal(err)
	}
	if a := pkg.Types["A"]; len(a.Methods) != 2 || !pkg.Embeds("A", "Missing") || pkg.Embeds("A", "Other") {
		t.Errorf("A has %v", a.Methods)
	}
}

func TestBodies(t *testing.T) {
	for statements, want := range map[string]Decl{
		`return &t{func() *u { return &u{} }}`: {Returns: "t"},
		`c := &t{}; c.x = 1; return c`:         {},
		`return newT(1)`:                       {Returns: "newT"},
		`r.SubResource("sign-off").Do()`:       {Subresource: "sign-off"},
		`r.SubResource(segment); return x.y()`: {Returns: "x.y"},
	} {
		pkg, err := read("package p; func f() { " + statements + " }")
		if err != nil {
			t.Fatal(err)
		}
		if got := pkg.Decls["f"]; got.Returns != want.Returns || got.Subresource != want.Subresource {
			t.Errorf("%s: got %+v, want %+v", statements, got, want)
		}
	}
}

// FuzzRead checks what the rest of the generator relies on: each method has a
// signature and a position.
func FuzzRead(f *testing.F) {
	f.Add(cyclic)
	f.Add("package p; func () f(); func (a, b T) g(); func (int) h(); func (x.T) i(); type T struct{ *x.U; g int }; type T interface{ ~int | T }")
	for _, tc := range signatures {
		f.Add(signatureFile(tc.imports, tc.param))
	}
	f.Fuzz(func(t *testing.T, src string) {
		pkg, err := read(src)
		if err != nil && !strings.Contains(err.Error(), "the file does not parse") {
			t.Fatalf("unexpected error: %v", err)
		}
		for typeName, declared := range pkg.Types {
			for name, method := range declared.Methods {
				if decl := pkg.Decls[typeName+"."+name]; method.Signature == nil || decl == nil || decl.Pos.Line == 0 {
					t.Errorf("%s.%s is incomplete", typeName, name)
				}
			}
		}
	})
}
