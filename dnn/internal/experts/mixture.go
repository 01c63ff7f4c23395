package experts

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/activation"
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/matmul"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives"
)

// Mixture is a call of the experts. Each choice of an expert by a token is a visit.
// The visits are sorted by expert, so that each expert's are a group of rows.
type Mixture struct {
	Y, X, Experts, Weights, Gate, Up, Down view.Tensor
	F                                      activation.Kind
}

func (m *Mixture) check(s *driver.Stream) error {
	if err := cmp.Or(m.F.Check(), view.Check(s,
		view.Operand{Name: "y", Tensor: &m.Y, Role: view.Out | view.InPlace}, view.Operand{Name: "x", Tensor: &m.X, Role: view.InPlace},
		view.Operand{Name: "Experts", Tensor: &m.Experts}, view.Operand{Name: "Weights", Tensor: &m.Weights},
		view.Operand{Name: "Gate", Tensor: &m.Gate, Role: view.Optional}, view.Operand{Name: "Up", Tensor: &m.Up}, view.Operand{Name: "Down", Tensor: &m.Down},
	)); err != nil {
		return err
	}
	tokens, k, n, hidden, inputs, outputs := m.X.Shape[0], m.Experts.Shape[1], m.Up.Shape[0], m.Up.Shape[1], m.Up.Shape[2], m.Down.Shape[1]
	if max(m.Experts.Len(), n) >= math.MaxInt32 {
		return fmt.Errorf("%w: there are 2³¹ or more experts, or choices of one; split the tokens", driver.ErrLimit)
	}
	return cmp.Or(m.Up.Shaped("Up", n, hidden, inputs), m.Gate.Shaped("Gate", n, hidden, inputs), m.Down.Shaped("Down", n, outputs, hidden),
		m.X.Shaped("x", tokens, inputs), m.Y.Shaped("y", tokens, outputs), m.Experts.Shaped("Experts", tokens, k), m.Weights.Shaped("Weights", tokens, k))
}

// Run checks the operands, and enqueues the mixture.
func (m Mixture) Run(s *driver.Stream) error {
	if err := m.check(s); err != nil || m.Y.Len() == 0 {
		return err
	}
	typ, visits, n := m.X.Data.Type, m.Experts.Len(), m.Up.Shape[0]
	var stage layout.Stage
	defer stage.Close()
	m.Gate, m.Up, m.Down = matmul.In(s, &stage, m.Gate), matmul.In(s, &stage, m.Up), matmul.In(s, &stage, m.Down)
	in, out := stage.Scratch(s, view.Blank(typ, visits, m.X.Shape[1])), stage.Scratch(s, view.Blank(typ, visits, m.Y.Shape[1]))
	up, gate := stage.Scratch(s, view.Blank(typ, visits, m.Up.Shape[1])), view.Tensor{}
	if !m.Gate.Absent() {
		gate = stage.Scratch(s, up)
	}
	lists := stage.Scratch(s, view.Blank(view.Int32, 4*visits+n+1))
	if err := stage.Err(); err != nil {
		return err
	}
	list := func(i, length int) view.Array { return lists.Data.Slice(i*visits, i*visits+length) }
	o := order{view.Typed[int32](list(0, visits)), view.Typed[int32](list(1, visits)), view.Typed[int32](list(2, visits)), view.Typed[int32](list(3, visits))}
	offsets := list(4, n+1)
	if err := o.sort(s, m.Experts, n, view.Typed[int32](offsets)); err != nil {
		return err
	}

	product := func(c, a, w view.Tensor) error {
		if w.Absent() {
			return nil
		}
		return matmul.Product{C: c, A: a, B: w.Permute(0, 2, 1), Groups: offsets}.Run(s)
	}
	call := kernel.NewCall()
	launch.AddBuffer(call.Args, o.visits)
	launch.AddBuffer(call.Args, o.rows)
	call.AddInts(m.Experts.Shape[1], in.Shape[1], visits*max(in.Shape[1], 1))
	call.AddStrided(in, m.X)
	if err := cmp.Or(call.Run(s, kernel.Of(gatherer{typ}), grid(s, visits*max(in.Shape[1], 1))), product(up, in, m.Up), product(gate, in, m.Gate)); err != nil {
		return err
	}
	call = kernel.NewCall()
	offsets.Slice(n, n+1).Pass(call.Args)
	call.AddInts(up.Shape[1])
	if up.Data.Pass(call.Args); !gate.Absent() {
		gate.Data.Pass(call.Args)
	}
	if err := cmp.Or(call.Run(s, kernel.Of(gater{typ, m.F, !gate.Absent()}), grid(s, up.Len())), product(out, up, m.Down)); err != nil {
		return err
	}
	call = kernel.NewCall()
	offsets.Slice(n, n+1).Pass(call.Args)
	launch.AddBuffer(call.Args, o.rows)
	call.AddInts(m.Experts.Shape[1], out.Shape[1], m.Y.Len())
	call.AddStrided(m.Y, out, m.Weights)
	return call.Run(s, kernel.Of(combiner{typ}), grid(s, m.Y.Len()))
}

// order is the visits' sorting.
type order struct {
	keys, sorted memory.Buffer[int32] // each visit's expert, or one past the last if it has none
	visits, rows memory.Buffer[int32] // the visit in each row, and the reverse
}

func (o order) sort(s *driver.Stream, experts view.Tensor, n int, offsets memory.Buffer[int32]) error {
	if err := launch.Run(s, listVisits, grid(s, max(o.keys.Len(), n+1)), o.keys, o.rows, offsets,
		view.Typed[int32](experts.Data), experts.Shape[1], experts.Strides[0], experts.Strides[1]); err != nil {
		return err
	}
	if err := primitives.SortPairs(s, o.sorted, o.visits, o.keys, o.rows, primitives.BitRange(0, max(bits.Len(uint(n)), 1))); err != nil {
		return err
	}
	return primitives.LowerBound(s, offsets, o.sorted, offsets)
}
