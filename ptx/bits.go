package ptx

import (
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// MulHi returns the upper half of the full product of two sized integers.
func MulHi[T dtype.Integer](x, y Val[T]) Val[T] { return x.binary(ir.OpMulHi, y) }

// OnesCount returns the number of set bits in a sized integer.
func OnesCount[T dtype.Integer](x Val[T]) Int {
	return Convert[int](compute[uint32](x.k, ir.OpOnesCount, nil, x.use()))
}

// LeadingZeros returns the number of clear bits above the highest set bit of a sized integer.
func LeadingZeros[T dtype.Integer](x Val[T]) Int {
	return Convert[int](compute[uint32](x.k, ir.OpLeadingZeros, nil, x.use()))
}

// ReverseBits returns a sized integer with its bits in reverse order.
func ReverseBits[T dtype.Integer](x Val[T]) Val[T] { return x.unary(ir.OpReverse) }

// Packed is a 32-bit register full of values of type T, the first in the low
// bits. Tensor cores take their operands in this form.
type Packed[T dtype.Number] struct{ Bits Val[uint32] }

// Pack packs as many values as fill 32 bits.
func Pack[T dtype.Number](values ...Val[T]) Packed[T] {
	if len(values) == 0 {
		panic("Pack needs values")
	}
	return Packed[T]{compute[uint32](values[0].k, ir.OpPack, nil, useAll(values)...)}
}

// Unpack returns the values in p.
func (p Packed[T]) Unpack() []Val[T] {
	k := p.Bits.k
	n := k.count("the number of values in 32 bits", 4/typeOf[T]().Size(), 1, 4)
	return computeAll[T](k, int(n), ir.Instr{Op: ir.OpUnpack, Args: []*ir.Value{p.Bits.use()}})
}

func usePacked[T dtype.Number](words []Packed[T]) []*ir.Value {
	out := make([]*ir.Value, len(words))
	for i, w := range words {
		out[i] = w.Bits.use()
	}
	return out
}
