// Command benchreport turns the output of make bench into the figures in docs.
//
//	benchreport RESULTS DOCS
//
// It draws DOCS/contention.svg, and replaces each table in DOCS/performance.md
// that follows a comment such as <!-- BenchmarkEngine: ns/op B/op -->, which
// names a benchmark and the metrics to show.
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

// A result is one line of benchmark output.
type result struct {
	// name is split at its slashes, without the GOMAXPROCS suffix.
	name    []string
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
	filled, err := fillTables(string(page), results)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(pagePath, []byte(filled), 0o644),
		os.WriteFile(filepath.Join(docs, "contention.svg"), []byte(chart(results["BenchmarkContention"])), 0o644),
	)
}

var processorSuffix = regexp.MustCompile(`-\d+$`)

// parse returns the results by benchmark, in order.
func parse(output string) map[string][]result {
	results := map[string][]result{}
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) < 4 || !strings.HasPrefix(fields[0], "Benchmark") {
			continue
		}
		name := strings.Split(processorSuffix.ReplaceAllString(fields[0], ""), "/")
		r := result{name: name[1:], metrics: map[string]float64{}}
		for i := 2; i+1 < len(fields); i += 2 {
			if value, err := strconv.ParseFloat(fields[i], 64); err == nil {
				r.metrics[fields[i+1]] = value
			}
		}
		results[name[0]] = append(results[name[0]], r)
	}
	return results
}

var markedTable = regexp.MustCompile(`(?m)^<!-- (Benchmark\w+): (.*) -->\n(?:\|.*\n)*`)

func fillTables(page string, results map[string][]result) (filled string, err error) {
	filled = markedTable.ReplaceAllStringFunc(page, func(old string) string {
		match := markedTable.FindStringSubmatch(old)
		if len(results[match[1]]) == 0 {
			err = fmt.Errorf("the results lack %s; run all of make bench first", match[1])
		}
		marker, _, _ := strings.Cut(old, "\n")
		return marker + "\n" + table(results[match[1]], strings.Fields(match[2]))
	})
	return filled, err
}

func table(results []result, metrics []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "| Case | Method | %s |\n|---|---|%s\n", strings.Join(metrics, " | "), strings.Repeat("--:|", len(metrics)))
	previous := ""
	for _, r := range results {
		group, method := strings.Join(r.name[:len(r.name)-1], " "), r.name[len(r.name)-1]
		cells := []string{spaced(group), spaced(method)}
		if group == previous {
			cells[0] = ""
		}
		previous = group
		for _, metric := range metrics {
			cell := ""
			if value, ok := r.metrics[metric]; ok {
				cell = rounded(value)
			}
			cells = append(cells, cell)
		}
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
	}
	return text.String()
}

func spaced(name string) string { return strings.ReplaceAll(name, ",", ", ") }

// rounded keeps a whole number's digits, and three of any other.
func rounded(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(math.Round(value), 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
