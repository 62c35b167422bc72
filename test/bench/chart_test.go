//go:build lab

package bench

import (
	"fmt"
	"slices"
	"strings"
)

type bar struct {
	work, tool string
	seconds    float64
}

// chart draws each work to its own scale, in colours that show on white and on black.
func chart(bars []bar) string {
	const left, width, row = 170, 420, 20
	var drawn strings.Builder
	y := 0
	for group := range slices.Chunk(bars, len(bars)/len(works)) {
		longest := 0.0
		for _, b := range group {
			longest = max(longest, b.seconds)
		}
		y += row / 2
		fmt.Fprintf(&drawn, "<text y=\"%d\" font-weight=\"bold\">%s</text>\n", y+13, group[0].work)
		for i, b := range group {
			length, colour := width*b.seconds/longest, "#8b949e"
			if i == 0 {
				colour = "#2f81f7"
			}
			fmt.Fprintf(&drawn, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+13, b.tool)
			fmt.Fprintf(&drawn, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, left, y, length, colour)
			fmt.Fprintf(&drawn, "<text x=\"%.1f\" y=\"%d\">%.1f s</text>\n", left+length+6, y+13, b.seconds)
			y += row
		}
	}
	return fmt.Sprintf("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#768390\">\n%s</svg>\n",
		left+width+70, y+row/2, &drawn)
}
