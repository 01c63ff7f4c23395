//go:build js

package main

import (
	"fmt"
	"math"
	"syscall/js"
)

const (
	maxPixels = 512 // along each side of a heat map
	corner    = 4   // rows and columns shown as numbers
)

// The heat maps' colours, as in the style sheet's legend.
var (
	negative = [3]float64{33, 102, 172}
	neutral  = [3]float64{247, 245, 240}
	positive = [3]float64{200, 62, 30}
)

// draw fills in the figure whose elements' ids start with name.
func draw(name string, m matrix) {
	var peak float64
	for _, v := range m.data {
		peak = max(peak, math.Abs(float64(v)))
	}
	show(name+"-size", "%d × %d", m.rows, m.cols)
	show(name+"-low", "%.3g", -peak)
	show(name+"-high", "%.3g", peak)
	heatMap(element(name+"-map"), m, peak)

	table := element(name + "-values")
	table.Call("replaceChildren")
	for i := range min(m.rows, corner) {
		row := table.Call("insertRow")
		for j := range min(m.cols, corner) {
			row.Call("insertCell").Set("textContent", fmt.Sprintf("%.4f", m.at(i, j)))
		}
	}
}

func heatMap(canvas js.Value, m matrix, peak float64) {
	width, height := min(m.cols, maxPixels), min(m.rows, maxPixels)
	pixels := make([]byte, 0, 4*width*height)
	for i := range width * height {
		v, end := m.at(i/width*m.rows/height, i%width*m.cols/width)/max(peak, 0x1p-100), positive
		if v < 0 {
			v, end = -v, negative
		}
		for channel, from := range neutral {
			pixels = append(pixels, byte(from+v*(end[channel]-from)))
		}
		pixels = append(pixels, 255)
	}
	canvas.Set("width", width)
	canvas.Set("height", height)
	image := js.Global().Get("ImageData").New(width, height)
	js.CopyBytesToJS(image.Get("data"), pixels)
	canvas.Call("getContext", "2d").Call("putImageData", image, 0, 0)
}
