package report

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 760
	plotLeft   = 290
	plotRight  = 700
	plotTop    = 52
	rowHeight  = 24
)

// chart draws each ratio as a bar from 1, on a scale where twice as fast and
// half as fast are equally long.
func chart(rows []Row) string {
	low, high := -1.0, 1.0 // powers of two
	for _, r := range rows {
		low, high = min(low, math.Floor(math.Log2(r.Ratio()))), max(high, math.Ceil(math.Log2(r.Ratio())))
	}
	x := func(power float64) float64 { return plotLeft + (power-low)/(high-low)*(plotRight-plotLeft) }
	bottom := plotTop + rowHeight*len(rows)

	var svg strings.Builder
	put := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	put(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#222">`, chartWidth, bottom+12)
	put(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	put(`<text x="%d" y="20" text-anchor="middle">The peer's time over ours: to the right of 1, OxiCUDA is faster</text>`, (plotLeft+plotRight)/2)
	for power := low; power <= high; power++ {
		put(`<path d="M%.1f %dV%d" stroke="#ddd"/>`, x(power), plotTop-4, bottom)
		put(`<text x="%.1f" y="%d" text-anchor="middle" fill="#666">%.4g</text>`, x(power), plotTop-10, math.Exp2(power))
	}
	for i, r := range rows {
		y, end, colour := plotTop+rowHeight*i, x(math.Log2(r.Ratio())), "#0072b2"
		if r.Ratio() < 1 {
			colour = "#d55e00"
		}
		put(`<text x="%d" y="%d" text-anchor="end">%s</text>`, plotLeft-12, y+16, html.EscapeString(r.Name))
		put(`<rect x="%.1f" y="%d" width="%.1f" height="16" fill="%s"/>`, min(end, x(0)), y+4, math.Abs(end-x(0)), colour)
		put(`<text x="%.1f" y="%d">%.2f</text>`, max(end, x(0))+6, y+16, r.Ratio())
	}
	put(`<path d="M%.1f %dV%d" stroke="#222"/>`, x(0), plotTop-4, bottom)
	put(`</svg>`)
	return svg.String()
}
