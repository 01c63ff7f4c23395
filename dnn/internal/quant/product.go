package quant

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/matmul"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// tuning is the choices that only speed depends on.
type tuning struct {
	warps, stages int // of a block on tensor cores
	down          int // how many of those warps take different rows; zero leaves it to a model
	busy          int // blocks that are enough for 100 multiprocessors
	shortest      int // stages that are worth a block
	passes        int // over 8-bit codes on tensor cores, that cost as much as dequantising them
	panelBytes    int
}

var usual = tuning{warps: 8, stages: 4, busy: 100, shortest: 2, passes: 4, panelBytes: 64 << 20}

// fewTokens is the most that never go by panels.
const fewTokens = 16

// Product is the operands of dnn.QuantizedLinear.
type Product struct {
	Y, X, Bias view.Tensor
	W          Matrix
}

// Run checks and enqueues the product.
func (p Product) Run(s *driver.Stream) error {
	err := p.W.check(s, view.In, view.In, view.Operand{Name: "y", Tensor: &p.Y, Role: view.Out},
		view.Operand{Name: "x", Tensor: &p.X}, view.Operand{Name: "bias", Tensor: &p.Bias, Role: view.Optional})
	tokens, outputs := p.X.Shape[0], p.W.rows()
	err = cmp.Or(err, p.X.Shaped("x", tokens, p.W.cols()), p.Y.Shaped("y", tokens, outputs), p.Bias.Shaped("bias", outputs))
	if err != nil || p.Y.Len() == 0 {
		return err
	}
	p.W.broadcast()
	var stage layout.Stage
	defer stage.Close()
	if plan, ok := p.planWarped(s.Context().Device(), usual); ok {
		return p.runWarped(s, &stage, plan)
	}
	if tokens <= fewTokens || p.X.Len() == 0 {
		return p.runPortable(s)
	}
	return p.runPanels(s, &stage, usual.panelBytes)
}

// packed returns the row-major layout of t's type and shape.
func packed(t view.Tensor) view.Tensor { return view.Packed(t.Data, t.Dims()...) }

// runPanels dequantises some rows of W at a time, for package blas to multiply by.
func (p *Product) runPanels(s *driver.Stream, stage *layout.Stage, panelBytes int) error {
	const tileRows = 256 // a multiple of any product's tile
	outputs, inputs := p.W.rows(), p.W.cols()
	height := max(panelBytes/(inputs*p.X.Data.Type.Size()), 1)
	if tiles := kit.CeilDiv(outputs, tileRows); height >= tileRows {
		height = tileRows * kit.CeilDiv(tiles, kit.CeilDiv(tiles, height/tileRows)) // evens them out
	}
	x, y, bias := matmul.In(s, stage, p.X), p.Y, p.Bias
	if !matmul.Takes(y) {
		y = stage.Out(s, y, packed(y))
	}
	if !bias.Absent() && !bias.Aligned(0, 1) {
		bias = stage.In(s, bias, packed(bias))
	}
	scratch := stage.Scratch(s, view.Packed(x.Data, min(height, outputs), inputs))
	err := stage.Err()
	for i := 0; i < outputs && err == nil; i += height {
		j := min(i+height, outputs)
		w, panel := p.W.slice(i, j), scratch.Slice(0, 0, j-i)
		product := matmul.Product{C: y.Slice(1, i, j), A: x, B: panel.Permute(1, 0)}
		if !bias.Absent() {
			product.Bias = bias.Data.Slice(i, j)
		}
		if err = w.decode(s, panel); err == nil {
			err = product.Run(s)
		}
	}
	return stage.Finish(s, err)
}

// biasSlot returns that of a bias which has the type t, if there is one.
func biasSlot(t view.Type, present bool) kernel.Slot {
	if !present {
		return kernel.Slot{}
	}
	return kernel.Slot{Type: t, Rank: 1}
}
