package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/retry-gen/retry-gen/test/internal/noise"
)

// results is the output of go test -bench.
type results struct {
	// settings are lines such as "cpu: …".
	settings   map[string]string
	benchmarks []*benchmark
}

// A benchmark has one sample of each metric for every time that it ran.
type benchmark struct {
	// name lacks the prefix "Benchmark" and the GOMAXPROCS suffix.
	name    string
	samples map[string][]float64
}

var (
	settingLine = regexp.MustCompile(`(?m)^([a-z-]+): (.+)`)
	resultLine  = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?[ \t]+\d+[ \t]+(.*)`)
)

func parse(output string) *results {
	r := &results{settings: map[string]string{}}
	for _, line := range settingLine.FindAllStringSubmatch(output, -1) {
		r.settings[line[1]] = strings.TrimSpace(line[2])
	}
	for _, line := range resultLine.FindAllStringSubmatch(output, -1) {
		b := r.find(line[1])
		if len(b.samples) == 0 {
			r.benchmarks = append(r.benchmarks, b)
		}
		for pair := range slices.Chunk(strings.Fields(line[2]), 2) {
			if value, err := strconv.ParseFloat(pair[0], 64); err == nil {
				metric := pair[len(pair)-1]
				if metric == "ns/op" {
					metric, value = "ms/op", value/1e6
				}
				b.samples[metric] = append(b.samples[metric], value)
			}
		}
	}
	return r
}

// find returns a benchmark without samples if the name is not in the results.
func (r *results) find(name string) *benchmark {
	for _, b := range r.benchmarks {
		if b.name == name {
			return b
		}
	}
	return &benchmark{name: name, samples: map[string][]float64{}}
}

func (b *benchmark) mean(metric string) (mean float64) {
	for _, sample := range b.samples[metric] {
		mean += sample
	}
	return mean / float64(max(len(b.samples[metric]), 1))
}

// ratio takes its interval from repeated runs, or else from the benchmark itself.
func (b *benchmark) ratio(metric string) (noise.Ratio, error) {
	samples, low, high := b.samples[metric], b.samples[metric+"-low"], b.samples[metric+"-high"]
	switch {
	case len(samples) > 1:
		return noise.Estimate(samples), nil
	case len(low) == 1 && len(high) == 1:
		return noise.Ratio{Mean: b.mean(metric), Low: low[0], High: high[0]}, nil
	}
	return noise.Ratio{}, fmt.Errorf("the noise in %s of Benchmark%s is unknown; run it with -count", metric, b.name)
}
