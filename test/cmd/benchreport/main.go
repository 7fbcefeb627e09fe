// Command benchreport puts the results of make bench into the docs.
//
//	benchreport RESULTS DOCS
//
// It draws DOCS/contention.svg, and fills each table cell of DOCS/performance.md
// that starts with one of these comments:
//
//	<!--Save/Save:requests/call-->   a benchmark's metric, averaged over its runs
//	<!--Save/Save:x-peer:ratio-->    a ratio and its interval, or "level" if that holds 1
//	<!--cpu-->                       a line of the results, such as "cpu: …"
//
// The metric ns/op is offered as ms/op.
package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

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
	if failure := failureLine.Find(output); failure != nil {
		return fmt.Errorf("%s holds %q; mend that and run make bench again", resultsPath, failure)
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

var (
	failureLine = regexp.MustCompile(`(?m)^\s*(--- )?FAIL\b.*`)
	markedCell  = regexp.MustCompile(`<!--(\S+?)-->[^|\n]*\|`)
)

func fillFigures(page string, r *results) (filled string, err error) {
	filled = markedCell.ReplaceAllStringFunc(page, func(cell string) string {
		marker := markedCell.FindStringSubmatch(cell)[1]
		text, errFigure := figure(marker, r)
		err = errors.Join(err, errFigure)
		return fmt.Sprintf("<!--%s-->%s |", marker, text)
	})
	return filled, err
}

func figure(marker string, r *results) (string, error) {
	marker, isRatio := strings.CutSuffix(marker, ":ratio")
	name, metric, isMetric := strings.Cut(marker, ":")
	b := r.find(name)
	switch {
	case !isMetric && r.settings[name] == "":
		return "", fmt.Errorf("no line that starts with %q", name+":")
	case !isMetric:
		return r.settings[name], nil
	case len(b.samples[metric]) == 0:
		return "", fmt.Errorf("no %s for Benchmark%s", metric, name)
	case !isRatio:
		return rounded(b.mean(metric)), nil
	}
	ratio, err := b.ratio(metric)
	// The interval is judged as it is printed.
	low, high := math.Floor(ratio.Low*100+1e-9)/100, math.Ceil(ratio.High*100-1e-9)/100
	estimate := rounded(ratio.Mean)
	if low <= 1 && 1 <= high {
		estimate = "level"
	}
	return fmt.Sprintf("%s (%s–%s)", estimate, rounded(low), rounded(high)), err
}

// rounded keeps about as many digits as the benchmarks can reproduce.
func rounded(value float64) string {
	decimals := 2
	if value >= 10 || value == math.Trunc(value) {
		decimals = 0
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
