package main

import (
	"cmp"
	"fmt"
	"html"
	"path"
	"slices"
	"strings"
)

const (
	panelWidth, chartHeight = 320, 145
	labelWidth, barsWidth   = 112, 130
	rowHeight               = 19
)

var panels = []struct{ benchmark, title string }{
	{"Contention/loopback", "On loopback"},
	{"Contention/10ms", "With 10 ms of latency"},
	{"RateLimit", "At client-go's default of 5 requests a second"},
}

// chart draws a bar for each method's throughput in each panel.
func chart(r *results) (string, error) {
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">`+"\n",
		len(panels)*panelWidth, chartHeight)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	svg.WriteString(`<text x="10" y="20" font-size="14">Updates stored a second by 64 goroutines that write one object. Each panel has its own scale.</text>` + "\n")
	for i, panel := range panels {
		methods := slices.DeleteFunc(slices.Clone(r.benchmarks), func(b *benchmark) bool { return path.Dir(b.name) != panel.benchmark })
		if len(methods) == 0 {
			return "", fmt.Errorf("no Benchmark%s", panel.benchmark)
		}
		fmt.Fprintf(&svg, `<g transform="translate(%d 34)">`+"\n", i*panelWidth)
		fmt.Fprintf(&svg, `<text x="10" y="16" font-size="12" font-weight="bold">%s</text>`+"\n", html.EscapeString(panel.title))
		drawBars(&svg, methods)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n", nil
}

func drawBars(svg *strings.Builder, methods []*benchmark) {
	rate := func(b *benchmark) float64 { return b.mean("calls/s") }
	fastest := slices.MaxFunc(methods, func(a, b *benchmark) int { return cmp.Compare(rate(a), rate(b)) })
	for row, r := range methods {
		color, label := "#326ce5", rounded(rate(r))
		if failed := r.mean("failed-%"); failed > 0 {
			color = "#c0392b"
			label += fmt.Sprintf(" (%s%% of calls failed)", rounded(failed))
		}
		y, width := 26+row*rowHeight, max(1, rate(r)/rate(fastest)*barsWidth)
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-6, y+11, html.EscapeString(path.Base(r.name)))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/>`, labelWidth, y, width, color)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", labelWidth+width+4, y+11, label)
	}
}
