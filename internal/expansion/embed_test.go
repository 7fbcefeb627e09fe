package expansion_test

import (
	"testing"

	"github.com/retry-gen/retry-gen/internal/expansion"
)

func TestEmbed(t *testing.T) {
	for _, tc := range []struct{ name, src, want string }{
		{"empty", "package p\n\ntype AExpansion interface{}\n", "package p\n\ntype AExpansion interface {\n\tARetryExpansion\n}\n"},
		{
			"one line",
			"package p\n\ntype AExpansion interface{ M() }\n",
			"package p\n\ntype AExpansion interface {\n\tM()\n\tARetryExpansion\n}\n",
		},
		{
			"a comment after the brace",
			"package p\n\ntype AExpansion interface { // Mine.\n\tM()\n}\n",
			"package p\n\ntype AExpansion interface { // Mine.\n\tM()\n\n\tARetryExpansion\n}\n",
		},
		{
			"in a group",
			"package p\n\ntype (\n\tAExpansion interface {\n\t\tM()\n\t}\n)\n",
			"package p\n\ntype (\n\tAExpansion interface {\n\t\tM()\n\n\t\tARetryExpansion\n\t}\n)\n",
		},
		{
			"as Windows saves it, and not formatted",
			"\ufeffpackage p\r\nvar  x=1\r\ntype AExpansion interface {\r\n  M()\r\n}\r\n",
			"\ufeffpackage p\r\nvar  x=1\r\ntype AExpansion interface {\r\n  M()\r\n\r\n\tARetryExpansion\r\n}\r\n",
		},
		{
			"beside a local type",
			"package p\n\ntype AExpansion interface{}\n\nfunc f() { type AExpansion int }\n",
			"package p\n\ntype AExpansion interface {\n\tARetryExpansion\n}\n\nfunc f() { type AExpansion int }\n",
		},
		{"missing, with no last newline", "package p // Mine.", "package p // Mine.\n\ntype AExpansion interface {\n\tARetryExpansion\n}\n"},
	} {
		if got, err := expansion.Embed([]byte(tc.src), "A"); err != nil || string(got) != tc.want {
			t.Errorf("%s: got %q (%v), want %q", tc.name, got, err, tc.want)
		}
	}
}
