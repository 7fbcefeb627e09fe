package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

const (
	panelWidth, panelHeight = 330, 170
	panelsAcross            = 3
	labelWidth, barsWidth   = 112, 110
	rowHeight               = 19
	headerHeight            = 34
)

// chart draws a panel for each load, with a bar for each method's throughput.
func chart(results []result) string {
	var panels [][]result
	for i, r := range results {
		if i == 0 || r.name[0] != results[i-1].name[0] {
			panels = append(panels, nil)
		}
		panels[len(panels)-1] = append(panels[len(panels)-1], r)
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">`+"\n",
		panelsAcross*panelWidth, headerHeight+(len(panels)+panelsAcross-1)/panelsAcross*panelHeight)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	svg.WriteString(`<text x="10" y="20" font-size="14">Updates stored a second. Each panel has its own scale; red bars had calls that failed or were cut short.</text>` + "\n")
	for i, panel := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", i%panelsAcross*panelWidth, headerHeight+i/panelsAcross*panelHeight)
		drawPanel(&svg, panel)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

func drawPanel(svg *strings.Builder, panel []result) {
	fmt.Fprintf(svg, `<text x="10" y="16" font-size="12" font-weight="bold">%s</text>`+"\n", html.EscapeString(spaced(panel[0].name[0])))
	fastest := math.SmallestNonzeroFloat64
	for _, r := range panel {
		fastest = max(fastest, r.metrics["updates/s"])
	}
	for row, r := range panel {
		rate, lost := r.metrics["updates/s"], r.metrics["failed"]+r.metrics["cut"]
		color, label := "#326ce5", rounded(rate)
		if lost > 0 {
			color = "#c0392b"
			label += fmt.Sprintf(" (%.3g%% not done)", 100*lost/(lost+r.metrics["stored"]))
		}
		y, width := 26+row*rowHeight, max(1, rate/fastest*barsWidth)
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-6, y+11, html.EscapeString(r.name[1]))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="14" fill="%s"/>`, labelWidth, y, width, color)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", labelWidth+width+4, y+11, label)
	}
}
