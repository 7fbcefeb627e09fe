package main

import (
	"strings"
	"testing"
)

const output = `goos: linux
BenchmarkRateLimit
BenchmarkRateLimit/mutex-2  1  25.00 failed-%  117.4 calls/s
BenchmarkRateLimit/Coalescer-2   1  9 failed-%  9 calls/s
BenchmarkContention/64-writers,loopback/mutex  1  200 calls/s
BenchmarkContention/64-writers,10ms/mutex-16  1  40 calls/s
PASS
BenchmarkRateLimit/Coalescer-2   1  0 failed-%  234.8 calls/s  0.031437 requests/call
`

func TestFiguresAreReplaced(t *testing.T) {
	got, err := fillFigures("| <!-- RateLimit/mutex calls/s -->1.5 | <!-- RateLimit/Coalescer requests/call --> |\n"+
		"It is <!-- Contention/64-writers,loopback/mutex calls/s -->7. <!-- not a figure -->7", parse(output))
	want := "| <!-- RateLimit/mutex calls/s -->117 | <!-- RateLimit/Coalescer requests/call -->0.03 |\n" +
		"It is <!-- Contention/64-writers,loopback/mutex calls/s -->200. <!-- not a figure -->7"
	if err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestMissingResultsAreNamed(t *testing.T) {
	_, err := fillFigures("<!-- Other ns/op -->1 <!-- RateLimit/mutex p99-ms -->2", parse(output))
	if want := "no ns/op for BenchmarkOther\nno p99-ms for BenchmarkRateLimit/mutex"; err == nil || err.Error() != want {
		t.Errorf("got: %v", err)
	}
	if _, err := chart(parse(output)[:1]); err == nil {
		t.Error("a chart was drawn with an empty panel")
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
