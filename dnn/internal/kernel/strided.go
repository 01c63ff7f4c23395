package kernel

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Slot is what a kernel compiles in of a tensor that it takes as it is. The zero Slot is an absent one.
type Slot struct {
	Type view.Type
	Rank int
}

// SlotOf returns t's.
func SlotOf(t view.Tensor) Slot { return Slot{t.Data.Type, t.Rank} }

// AddStrided adds the arguments of tensors' slots.
func (c Call) AddStrided(tensors ...view.Tensor) {
	for _, t := range tensors {
		if !t.Absent() {
			t.Data.Pass(c.Args)
			c.AddInts(t.Strides[:t.Rank]...)
		}
	}
}

// Strided is a tensor of any layout, which is reached an element at a time.
// An absent one reads as zeros, and drops what is written.
type Strided struct {
	k       *ptx.Builder
	buffer  Buffer
	strides []ptx.Int
}

// In declares a slot's tensor, to be read.
func (s Slot) In(k *ptx.Builder) Strided { return s.declare(k, In) }

// InOut declares it to be written too.
func (s Slot) InOut(k *ptx.Builder) Strided { return s.declare(k, InOut) }

func (s Slot) declare(k *ptx.Builder, buffer func(*ptx.Builder, view.Type) Buffer) Strided {
	if s.Type == 0 {
		return Strided{k: k}
	}
	return Strided{k, buffer(k, s.Type), Ints(k, s.Rank)}
}

// At reads an element.
func (t Strided) At(index ...ptx.Int) Float {
	if t.strides == nil {
		return ptx.Const[float32](t.k, 0)
	}
	return t.buffer.At(Offset(index, t.strides))
}

// Set writes one.
func (t Strided) Set(x Float, index ...ptx.Int) {
	if t.strides != nil {
		t.buffer.Store(Offset(index, t.strides), x)
	}
}
