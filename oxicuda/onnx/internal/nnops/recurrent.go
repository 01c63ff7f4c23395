package nnops

import (
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

const recurrentAttrs = "activation_alpha activation_beta activations clip direction hidden_size layout"

func init() {
	spec := func(c *cell, inputs int, attrs string) op.Spec {
		return op.Spec{
			Name: c.name, Since: 7, MinIn: 3, MaxIn: inputs, Attrs: recurrentAttrs + attrs,
			Check: func(n *op.Node) { c.recurrence(n) }, Plan: func(n *op.Node) { c.recurrence(n).plan(n) },
		}
	}
	op.Register(spec(lstm, 8, " input_forget"), spec(gru, 6, " linear_before_reset"), spec(rnn, 6, ""))
}

// cell is a kind of recurrent layer.
type cell struct {
	name        string
	gates       []int32  // ONNX's number for each, in package layer's order
	activations []string // the defaults
}

var (
	lstm = &cell{"LSTM", []int32{0, 2, 3, 1}, []string{"Sigmoid", "Tanh", "Tanh"}}
	gru  = &cell{"GRU", []int32{1, 0, 2}, []string{"Sigmoid", "Tanh"}}
	rnn  = &cell{"RNN", []int32{0}, []string{"Tanh"}}
)

// The inputs.
const (
	inX = iota
	inW
	inR
	inBias
	inLengths
	inHidden
	inCell
	inPeepholes
	recurrentInputs
)

// recurrence is a recurrent node's attributes.
type recurrence struct {
	*cell
	reverse     []bool       // for each direction
	activations []activation // those of each direction in turn
	clip        float64      // zero for none
	coupled     bool         // an LSTM forgets as much as it takes in
	resetsLate  bool         // a GRU resets after the hidden product
	batchFirst  bool
	standard    bool // package layer has it
}

func (c *cell) recurrence(n *op.Node) recurrence {
	r := recurrence{
		cell: c, clip: n.Float("clip", 0), coupled: n.Bool("input_forget", false),
		resetsLate: n.Bool("linear_before_reset", false), batchFirst: n.Bool("layout", false),
	}
	op.Require(!n.Has("clip") || r.clip > 0, "clip is %v, and should be positive", r.clip)
	direction := n.Choice("direction", "forward", "reverse", "bidirectional")
	if r.reverse = []bool{direction == "reverse"}; direction == "bidirectional" {
		r.reverse = append(r.reverse, true)
	}
	defaults := slices.Repeat(c.activations, len(r.reverse))
	names := n.Texts("activations", defaults...)
	op.Require(len(names) >= len(defaults), "it has %d activations, and should have %d", len(names), len(defaults))
	names = names[:len(defaults)]
	r.activations = activationsOf(names, n.Floats("activation_alpha"), n.Floats("activation_beta"))
	r.standard = slices.EqualFunc(names, defaults, strings.EqualFold) && r.clip == 0 && (c == lstm && !r.coupled || c == gru && r.resetsLate)
	return r
}

// operands checks the inputs, and returns them with the steps and the directions outermost.
func (r recurrence) operands(n *op.Node) (in []*op.Value) {
	in = make([]*op.Value, recurrentInputs)
	copy(in, n.In)
	n.SameType(inX, inW, inR, inBias, inHidden, inCell, inPeepholes)
	requireFloat(in[inX])
	requireRank("R", in[inR], 3, 3)
	for _, i := range []int{inX, inHidden, inCell} {
		if in[i] != nil {
			if requireRank("X or a state", in[i], 3, 3); r.batchFirst {
				in[i] = n.Permuted(in[i], 1, 0, 2)
			}
		}
	}
	directions, batch, size := len(r.reverse), in[inX].Shape[1], n.Int("hidden_size", in[inR].Shape[2])
	rows := len(r.gates) * size
	requireShape("W", in[inW], directions, rows, in[inX].Shape[2])
	requireShape("R", in[inR], directions, rows, size)
	requireShape("B", in[inBias], directions, 2*rows)
	requireIndices("sequence_lens", in[inLengths], batch)
	requireShape("initial_h", in[inHidden], directions, batch, size)
	requireShape("initial_c", in[inCell], directions, batch, size)
	requireShape("P", in[inPeepholes], directions, 3*size)
	in[inLengths] = n.Converted(in[inLengths], nd.Int32)
	return in
}

func (r recurrence) plan(n *op.Node) {
	p, in, run := n.Program, r.operands(n), r.runSteps
	x, directions, size := in[inX], len(r.reverse), in[inR].Shape[2]
	if in[inBias] != nil {
		in[inBias] = p.Reshaped(in[inBias], 2*directions, len(r.gates)*size)
	}
	if r.standard && Layered(x.Type) && in[inPeepholes] == nil && x.Len() > 0 {
		run = r.runLayer
		for _, i := range []int{inW, inR, inBias} {
			if v := in[i]; v != nil {
				gates := p.Reshaped(v, slices.Concat([]int{v.Shape[0], len(r.gates), size}, v.Shape[2:])...)
				in[i] = p.Reshaped(gathered(p, gates, table(r.gates, len(r.gates)), 1), v.Shape...)
			}
		}
	}
	out := p.Define(r.name, func(n *op.Node) {
		n.Output(0, x.Type, x.Shape[0], directions, x.Shape[1], size).Order = []int{0, 2, 1, 3} // as exporters go on to use it
		n.Output(1, x.Type, directions, x.Shape[1], size)
		if n.Set(2, nil); r.cell == lstm {
			n.Output(2, x.Type, directions, x.Shape[1], size)
		}
		n.Run = func(s *driver.Stream, out, in []nd.Array) error {
			for d := range directions {
				if err := run(s, d, oneWayOf(d, out, in)); err != nil {
					return err
				}
			}
			return nil
		}
	}, in...).Out
	for i, v := range out {
		if r.batchFirst && v != nil {
			v = p.Permuted(v, [][]int{{2, 0, 1, 3}, {1, 0, 2}}[min(i, 1)]...)
		}
		if n.Wants(i) {
			n.Set(i, v)
		}
	}
}

// oneWay is the operands of one direction.
type oneWay struct {
	y, x, lengths, peepholes nd.Array
	first, last              layer.RecurrentState
	layer.RecurrentWeights
}

func oneWayOf(d int, out, in []nd.Array) oneWay {
	row := func(a nd.Array, i int) nd.Array {
		if a.Absent() {
			return a
		}
		return a.Pick(0, i)
	}
	return oneWay{
		y: out[0].Pick(1, d), x: in[inX], lengths: in[inLengths], peepholes: row(in[inPeepholes], d),
		first: layer.RecurrentState{Hidden: row(in[inHidden], d), Cell: row(in[inCell], d)},
		last:  layer.RecurrentState{Hidden: row(out[1], d), Cell: row(out[2], d)},
		RecurrentWeights: layer.RecurrentWeights{
			Input: row(in[inW], d), Hidden: row(in[inR], d), InputBias: row(in[inBias], 2*d), HiddenBias: row(in[inBias], 2*d+1),
		},
	}
}

func (r recurrence) runLayer(s *driver.Stream, d int, o oneWay) error {
	run := layer.LSTM
	if r.cell == gru {
		run = layer.GRU
	}
	return run(s, o.y, o.last, o.x, o.first, o.RecurrentWeights, layer.RecurrentConfig{Reverse: r.reverse[d], Lengths: o.lengths})
}
