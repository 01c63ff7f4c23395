package op

import (
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// Value is an operand in a plan. One that is left out is nil.
//
// A sequence or an optional is only a list of other values, so operators on those enqueue nothing.
type Value struct {
	Kind  graph.Kind
	Items []*Value // a sequence's tensors, or what an optional holds, if anything

	Type  nd.Type
	Shape []int // never changed, so it may be shared
	Order []int // how its node should nest the dimensions, outermost first; see Layout. Operators and passes may set it

	Const bool     // it depends on the shapes of the model's inputs at most
	Host  *nd.Host // a constant's elements, if the file or folding gave them

	Node   *Node   // what makes it; nil for an input, or a constant with Host
	Users  []*Node // once for each use. It is right while passes run
	Result bool    // it is used after the program, too

	Seen *nd.Host // the elements that were fetched for Read

	program *Program
}

// Rank returns the number of dimensions.
func (v *Value) Rank() int { return len(v.Shape) }

// Len returns the number of elements.
func (v *Value) Len() int { return nd.Count(v.Shape) }

// Axis returns the dimension of that number, which counts from the end if it is negative.
func (v *Value) Axis(axis int) int { return Must(nd.Axis(axis, v.Rank())) }

func (v *Value) String() string {
	switch v.Kind {
	case graph.Sequence:
		return fmt.Sprintf("sequence%v", v.Items)
	case graph.Optional:
		return fmt.Sprintf("optional%v", v.Items)
	}
	return fmt.Sprintf("%v%v", v.Type, v.Shape)
}

// maxRead is the most elements that planning fetches. A small file can describe a view that no host could hold.
const maxRead = 1 << 16

// Read returns v's elements, for an operator whose shapes or settings depend on them. It is free if v.Host is
// there, and costs one wait when planning if v.Const. Otherwise v must be an input of the file's node: every
// run then waits for it, and plans the rest of the model for each value that it meets. A pass reads only constants.
func (v *Value) Read() nd.Host {
	switch {
	case v.Host != nil:
		return *v.Host
	case v.Len() == 0:
		return nd.NewHost(v.Type, v.Shape...)
	case v.Len() > maxRead:
		Fail(nd.Limit("%v is too large for a shape or a setting; the most is %d elements", v, maxRead))
	case v.Seen == nil && v.Const:
		v.Seen = new(Must(v.program.Evaluate(v)))
	case v.Seen == nil:
		Fail(&NeedError{v})
	}
	return *v.Seen
}

// Ints is Read as integers. It is nil only if v is.
func (v *Value) Ints() []int {
	if v == nil {
		return nil
	}
	h := v.Read()
	all := make([]int, h.Len())
	for i := range all {
		all[i] = int(min(max(h.Int(i), math.MinInt), math.MaxInt))
	}
	return all
}

// Int is Read for one integer. If v is nil it is the default.
func (v *Value) Int(otherwise int) int {
	if v == nil {
		return otherwise
	}
	Require(v.Len() == 1, "%v should be one number", v)
	return v.Ints()[0]
}

// Float is Read for one number. If v is nil it is the default.
func (v *Value) Float(otherwise float64) float64 {
	if v == nil {
		return otherwise
	}
	Require(v.Len() == 1, "%v should be one number", v)
	return v.Read().Float(0)
}

// Sequence returns the sequence of those tensors.
func Sequence(items ...*Value) *Value {
	return &Value{Kind: graph.Sequence, Items: slices.Clone(items)}
}

// Optional returns the optional that holds v, or nothing if that is nil.
func Optional(v *Value) *Value {
	if v == nil {
		return &Value{Kind: graph.Optional}
	}
	return &Value{Kind: graph.Optional, Items: []*Value{v}}
}

// Constant returns the value with those elements, which must not change afterwards.
// Plans share one upload of a large constant only if they give the same pointer.
func Constant(h *nd.Host) *Value { return &Value{Type: h.Type, Shape: h.Shape, Const: true, Host: h} }

// Ints returns a constant vector of int64.
func Ints(all ...int) *Value {
	h := nd.NewHost(nd.Int64, len(all))
	for i, x := range all {
		h.SetInt(i, int64(x))
	}
	return Constant(&h)
}

// Scalar returns a constant of no dimensions.
func Scalar(t nd.Type, x float64) *Value {
	h := nd.NewHost(t)
	h.SetFloat(0, x)
	return Constant(&h)
}
