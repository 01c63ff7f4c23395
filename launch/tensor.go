package launch

import (
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/rt"
	"github.com/oxicuda-go/oxicuda/memory"
)

// TensorArg is the argument for a ptx.TensorIn or ptx.TensorOut. [Tensor] makes one.
type TensorArg struct {
	view    rt.View
	buffer  uintptr   // the type word of the buffer that it was made from
	shape   hal.Shape // its Rank may be out of range
	strides int       // how many were given
}

// The tensor memory accelerator's rules.
const (
	tensorAlign     = 16 // bytes, of the outer strides and of the rows that are written
	maxTensorDim    = 1 << 32
	tensorStrideEnd = 1 << 40 // bytes
)

// Tensor lays a shape over a buffer. Dimensions and strides go outermost first,
// and strides count elements; nil strides mean that the rows are packed. It keeps
// neither slice, and allocates nothing.
//
// The launch that gets it checks that it has the rank of the kernel's boxes, at
// most five; that each dimension is from 1 to 2³²; that the last stride is one;
// that the other strides, the first element and the rows of an output are
// multiples of 16 bytes; and that the buffer holds it all.
func Tensor[T any](buf memory.Buffer[T], dims, strides []int) TensorArg {
	t := TensorArg{view: *viewIn(buf), buffer: typeWord(buf), strides: len(strides)}
	t.shape.Rank = len(dims)
	rank := copy(t.shape.Dims[:], dims)
	copy(t.shape.Strides[:], strides)
	if strides == nil {
		// If this overflows, an inner stride is already out of range.
		t.strides = len(dims)
		for i, stride := rank-1, 1; i >= 0; i-- {
			t.shape.Strides[i] = stride
			stride *= dims[i]
		}
	}
	return t
}

// Edge returns the tensor for a parameter that moves only its last boxes of rows, which
// are its second dimension from the end. Those boxes stop at the last row: if it has r rows
// and a box has n, they have r mod n, or n if that is zero. A load then counts only their
// bytes, and leaves the rest of the box as it was.
//
// On an H100 a row past the edge takes several times as long to fill as one inside takes to load.
func (t TensorArg) Edge() TensorArg {
	t.shape.Edge = true
	return t
}

var tensorWord = typeWord(TensorArg{})

func (b *binder) tensor(to *hal.Arg, p *ir.Param, arg any) error {
	if typeWord(arg) != tensorWord {
		return wrongType(arg, "a launch.Tensor of "+p.Type.String())
	}
	t := (*TensorArg)(dataWord(arg))
	if t.buffer != elements[p.Type].buffer {
		return invalid("the tensor's elements are not %v; make it from a memory.Buffer[%[1]v]", p.Type)
	}
	if err := t.checkRank(p); err != nil {
		return err
	}
	size, err := t.size(elements[p.Type].shift)
	if err != nil {
		return err
	}
	if row := t.shape.Dims[t.shape.Rank-1]; p.Access&ir.Write != 0 && row*p.Type.Size()%tensorAlign != 0 {
		return invalid("the tensor's rows have %d elements, and the hardware would write on to the next multiple of %d; pad them, or store from threads",
			row, tensorAlign/p.Type.Size())
	}
	to.Shape = t.shape
	b.count(slices.Max(t.shape.Dims[:]))
	used := t.view.Slice(0, size)
	return b.view(to, p, &used)
}

func (t *TensorArg) checkRank(p *ir.Param) error {
	switch rank := t.shape.Rank; {
	case t.strides != rank:
		return invalid("the tensor has %d dimensions and %d strides; give one stride for each, or nil", rank, t.strides)
	case len(p.Box) != rank:
		return invalid("the tensor has %d dimensions, but the kernel moves boxes of %d; give it as many", rank, len(p.Box))
	}
	return nil
}

// size checks the shape, and returns the bytes from its first element to its last.
func (t *TensorArg) size(shift uint8) (int, error) {
	length := uint64(t.view.Size() >> shift)
	inner := t.shape.Rank - 1
	last := uint64(0) // the index of the last element
	for i := inner; i >= 0; i-- {
		dim, stride := t.shape.Dims[i], t.shape.Strides[i]
		switch {
		case dim < 1:
			return 0, invalid("dimension %d of the tensor is %d; skip the launch if there are no elements", i, dim)
		case dim > maxTensorDim:
			return 0, beyond("dimension %d of the tensor is %d, which is over 2³²; split it in two", i, dim)
		case i == inner && stride != 1:
			return 0, invalid("the tensor's last stride is %d; put the dimension with stride 1 last", stride)
		case i != inner && (stride < 0 || stride >= tensorStrideEnd>>shift || stride<<shift%tensorAlign != 0):
			return 0, invalid("stride %d of the tensor is %d elements; pad it to a multiple of %d, from 0 to under 2⁴⁰ bytes",
				i, stride, tensorAlign>>shift)
		}
		over, reach := bits.Mul64(uint64(dim-1), uint64(stride))
		if over != 0 || reach >= length-last {
			return 0, t.tooLarge(length)
		}
		last += reach
	}
	return int(last+1) << shift, nil
}

func (t *TensorArg) tooLarge(length uint64) error {
	shape := t.shape // a copy, so that t does not escape
	return invalid("a tensor of dimensions %v and strides %v reaches past its buffer of %d elements; pass a longer buffer",
		shape.Dims[:shape.Rank], shape.Strides[:shape.Rank], length)
}
