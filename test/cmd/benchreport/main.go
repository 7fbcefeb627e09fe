// Command benchreport puts the results of make bench into the docs.
//
//	benchreport RESULTS DOCS
//
// It draws DOCS/contention.svg, and sets each figure in DOCS/performance.md that
// follows a comment which names a benchmark and a metric:
//
//	<!-- NoOp/UpdateWithRetry x-peer -->0.99
//
// To publish another figure, add such a comment to the page.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A result is one line of benchmark output.
type result struct {
	// name lacks the prefix "Benchmark" and the GOMAXPROCS suffix.
	name    string
	metrics map[string]float64
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: benchreport RESULTS DOCS")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "benchreport:", err)
		os.Exit(1)
	}
}

func run(resultsPath, docs string) error {
	pagePath := filepath.Join(docs, "performance.md")
	output, errOutput := os.ReadFile(resultsPath)
	page, errPage := os.ReadFile(pagePath)
	if err := errors.Join(errOutput, errPage); err != nil {
		return err
	}
	results := parse(string(output))
	filled, errFigures := fillFigures(string(page), results)
	svg, errChart := chart(results)
	if err := errors.Join(errFigures, errChart); err != nil {
		return fmt.Errorf("%s is incomplete; run all of make bench first:\n%w", resultsPath, err)
	}
	return errors.Join(
		os.WriteFile(pagePath, []byte(filled), 0o644),
		os.WriteFile(filepath.Join(docs, "contention.svg"), []byte(svg), 0o644),
	)
}

var resultLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?[ \t]+\d+[ \t]+(.*)`)

// parse returns the results in order. One that is repeated keeps its last
// figures, so that the output of a second run can be appended to the first.
func parse(output string) (results []result) {
	for _, line := range resultLine.FindAllStringSubmatch(output, -1) {
		r := result{name: line[1], metrics: map[string]float64{}}
		for pair := range slices.Chunk(strings.Fields(line[2]), 2) {
			if value, err := strconv.ParseFloat(pair[0], 64); err == nil {
				r.metrics[pair[len(pair)-1]] = value
			}
		}
		results = append(slices.DeleteFunc(results, func(earlier result) bool { return earlier.name == r.name }), r)
	}
	return results
}

var markedFigure = regexp.MustCompile(`(<!-- (\S+) (\S+) -->)(?:\d+(?:\.\d+)?)?`)

func fillFigures(page string, results []result) (filled string, err error) {
	filled = markedFigure.ReplaceAllStringFunc(page, func(old string) string {
		match := markedFigure.FindStringSubmatch(old)
		marker, name, metric := match[1], match[2], match[3]
		for _, r := range results {
			if value, ok := r.metrics[metric]; ok && r.name == name {
				return marker + rounded(value)
			}
		}
		err = errors.Join(err, fmt.Errorf("no %s for Benchmark%s", metric, name))
		return old
	})
	return filled, err
}

// rounded keeps about as many digits as the benchmarks can reproduce.
func rounded(value float64) string {
	decimals := 2
	if value >= 10 || value == float64(int(value)) {
		decimals = 0
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
