package main

import (
	"strings"
	"testing"
)

const output = `goos: linux
BenchmarkContention/8-writers,4-clients/mutex-2  1  1.000 failed  3.000 stored  117.4 updates/s
BenchmarkContention/8-writers,4-clients/ours-2   1  0 failed  234.8 updates/s  0.031437 requests/update
PASS
`

func TestTablesAreReplaced(t *testing.T) {
	const marker = "Before.\n<!-- BenchmarkContention: updates/s requests/update -->\n"
	got, err := fillTables(marker+"| old |\n\nAfter.\n", parse(output))
	want := marker + `| Case | Method | updates/s | requests/update |
|---|---|--:|--:|
| 8-writers, 4-clients | mutex | 117 |  |
|  | ours | 235 | 0.0314 |

After.
`
	if err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
	if _, err := fillTables("<!-- BenchmarkOther: ns/op -->\n", parse(output)); err == nil {
		t.Error("a table without results was emptied")
	}
}

func TestBarsAreToScale(t *testing.T) {
	svg := chart(parse(output)["BenchmarkContention"])
	for _, want := range []string{`width="55.0"`, `width="110.0"`, "117 (25% not done)"} {
		if !strings.Contains(svg, want) {
			t.Errorf("no %s in\n%s", want, svg)
		}
	}
}
