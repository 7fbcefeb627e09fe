package expansion_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"testing"

	"github.com/retry-gen/retry-gen/internal/expansion"
)

// clientGen returns the file that client-gen writes for kinds in its order.
func clientGen(kinds ...string) string {
	src := "// Licence.\n\npackage v1\n"
	for _, kind := range kinds {
		src += "\ntype " + kind + "Expansion interface{}\n"
	}
	return src
}

func rewrite(t *testing.T, src string, kinds ...string) string {
	t.Helper()
	got, err := expansion.Rewrite([]byte(src), kinds)
	if err != nil {
		t.Fatal(err)
	}
	return string(got)
}

func TestRewriteBetweenAnyTwoSetsOfKinds(t *testing.T) {
	ordered := []string{"HTTPRoute", "Host", "Widget", "WidgetClass"}
	subset := func(mask int) (kinds []string) {
		for i, kind := range ordered {
			if mask&(1<<i) != 0 {
				kinds = append(kinds, kind)
			}
		}
		return kinds
	}
	windows := func(src string) string { return "\ufeff" + strings.ReplaceAll(src, "\n", "\r\n") }
	for from := range 1 << len(ordered) {
		for to := range 1 << len(ordered) {
			src, want, kinds := clientGen(subset(from)...), clientGen(subset(to)...), subset(to)
			slices.Reverse(kinds)
			if got := rewrite(t, src, kinds...); got != want {
				t.Errorf("from %q: got %q, want %q", src, got, want)
			}
			if got := rewrite(t, windows(src), kinds...); got != windows(want) {
				t.Errorf("from %q: got %q, want %q", windows(src), got, windows(want))
			}
		}
	}
}

var edited = []struct{ src, want string }{
	{"package v1\n\n// Mine.\ntype AExpansion interface{} // Too.\n", "package v1\n\n// Mine.\n // Too.\n\ntype BExpansion interface{}\n"},
	{"package v1\n\ntype AExpansion interface {\n\t// Mine.\n}\n", "package v1\n\ntype AExpansion interface {\n\t// Mine.\n}\n\ntype BExpansion interface{}\n"},
	{"package v1\n\ntype AExpansion interface{ M() }\n", "package v1\n\ntype AExpansion interface{ M() }\n\ntype BExpansion interface{}\n"},
	{"package v1\n\ntype (\n\tAExpansion interface{}\n)\n", "package v1\n\ntype (\n\tAExpansion interface{}\n)\n\ntype BExpansion interface{}\n"},
	{"package v1; type AExpansion interface{} /**/ ; var x int", "package v1; type AExpansion interface{} /**/ ; var x int\ntype BExpansion interface{}\n"},
}

func TestRewriteKeepsWhatTheUserAdded(t *testing.T) {
	for _, tc := range edited {
		if got := rewrite(t, tc.src, "B"); got != tc.want {
			t.Errorf("from %q: got %q, want %q", tc.src, got, tc.want)
		}
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(clientGen("A", "C", "D"))
	f.Add(strings.ReplaceAll(clientGen("C", "A"), "\n", "\r\n"))
	for _, tc := range edited {
		f.Add(tc.src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		_, kept, err := contents(src)
		if err != nil {
			return
		}
		want := []string{"B", "C"}
		got := rewrite(t, src, want...)
		kinds, rest, err := contents(got)
		if err != nil || !slices.Equal(kinds, want) || !slices.Equal(rest, kept) {
			t.Fatalf("%q became %q: placeholders %v, error %v", src, got, kinds, err)
		}
		if again := rewrite(t, got, want...); again != got {
			t.Errorf("%q became %q, and then %q", src, got, again)
		}
	})
}

// contents returns a file's placeholders, and its other declarations and comments.
func contents(src string) (kinds, rest []string, err error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", src, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, nil, err
	}
	text := func(node ast.Node) string {
		return src[fset.File(file.Package).Offset(node.Pos()):fset.File(file.Package).Offset(node.End())]
	}
	for _, decl := range file.Decls {
		if kind := expansion.PlaceholderKind([]byte(src), file, decl); kind != "" {
			kinds = append(kinds, kind)
		} else {
			rest = append(rest, strings.TrimSpace(text(decl)))
		}
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			rest = append(rest, strings.ReplaceAll(comment.Text, "\r", ""))
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds), rest, nil
}
