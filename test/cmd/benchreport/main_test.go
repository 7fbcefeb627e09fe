package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const output = `cpu: Some CPU @ 2GHz
BenchmarkRateLimit
BenchmarkRateLimit/mutex-2  1  25.00 failed-%  117.4 calls/s
BenchmarkRateLimit/Coalescer-2   1  0 failed-%  234.8 calls/s  0.031437 requests/call
BenchmarkContention/loopback/mutex  1  200 calls/s
BenchmarkContention/10ms/mutex-16  1  40 calls/s
BenchmarkClear-2  1  0.9 x-peer  0.881 x-peer-low  0.919 x-peer-high
BenchmarkNoisy-2  1  1.2 x-peer  0.9 x-peer-low  1.6 x-peer-high
BenchmarkBarely-2  1  1.02 x-peer  1.004 x-peer-low  1.04 x-peer-high
PASS
BenchmarkDiff/1000-2  9  1000000 ns/op  0.5 x-peer
BenchmarkDiff/1000-2  9  2000000 ns/op  1 x-peer
BenchmarkDiff/1000-2  9  4500000 ns/op  2 x-peer
`

func TestCellsAreFilled(t *testing.T) {
	for marker, figure := range map[string]string{
		"cpu":                               "Some CPU @ 2GHz",
		"RateLimit/mutex:calls/s":           "117",
		"RateLimit/Coalescer:requests/call": "0.03",
		"Diff/1000:ms/op":                   "2.50",
		"Clear:x-peer:ratio":                "0.90 (0.88–0.92)",
		"Noisy:x-peer:ratio":                "level (0.90–1.60)",
		"Barely:x-peer:ratio":               "level (1–1.04)",
		"Diff/1000:x-peer:ratio":            "level (0.17–5.59)",
	} {
		row := func(cell string) string { return "| <!--" + marker + "-->" + cell + " | <!-- a comment -->7 |" }
		if got, err := fillFigures(row("3 (2–4)"), parse(output)); err != nil || got != row(figure) {
			t.Errorf("got %v and %s, want %s", err, got, row(figure))
		}
	}
}

func TestMissingResultsAreNamed(t *testing.T) {
	for marker, want := range map[string]string{
		"goos":                          `no line that starts with "goos:"`,
		"Other:ms/op":                   "no ms/op for BenchmarkOther",
		"RateLimit/mutex:x-peer:ratio":  "no x-peer for BenchmarkRateLimit/mutex",
		"RateLimit/mutex:calls/s:ratio": "the noise in calls/s of BenchmarkRateLimit/mutex is unknown; run it with -count",
	} {
		if _, err := fillFigures("| <!--"+marker+"--> |", parse(output)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := chart(parse("BenchmarkRateLimit/mutex-2  1  117.4 calls/s")); err == nil {
		t.Error("a chart was drawn with an empty panel")
	}
}

func TestAFailedRunIsNotPublished(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"performance.md": "", "bench.txt": output + "--- FAIL: BenchmarkSave\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := run(filepath.Join(dir, "bench.txt"), dir); err == nil || !strings.Contains(err.Error(), "BenchmarkSave") {
		t.Errorf("got: %v", err)
	}
}

func TestBarsAreToScale(t *testing.T) {
	svg, err := chart(parse(output))
	for _, want := range []string{`width="65.0"`, `width="130.0"`, "117 (25% of calls failed)", ">235<"} {
		if !strings.Contains(svg, want) {
			t.Errorf("no %s in %v\n%s", want, err, svg)
		}
	}
}
