package radix

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Order is how keys compare.
type Order struct {
	Infinity   uint64 // the bits of the greatest float, or zero for integers
	Signed     bool   // of integers
	Descending bool
	From, To   int // the bits that count, which for floats are all
}

// OrderOf returns the ascending order of whole keys of type T.
func OrderOf[T elem.Number]() Order {
	o := Order{To: 8 * elem.Size[T]()}
	if elem.IsFloat[T]() {
		o.Infinity = elem.Bits(elem.Highest[T]())
	} else {
		o.Signed = elem.IsSigned[T]()
	}
	return o
}

func (r *run) setOrder(o Order, size int) {
	var flip uint64
	if o.Signed {
		flip = 1 << (8*size - 1)
	}
	if o.Descending {
		flip = ^flip
	}
	r.Flip = [2]uint32{uint32(flip), uint32(flip >> 32)}
	if o.From < o.To {
		r.From, r.To = o.From, o.To
	}
}

// passes returns the number of digits. With no bits there is one, to move the data.
func (r *run) passes() int { return max(kit.CeilDiv(r.To-r.From, digitBits), 1) }

func (e *env) passes() ptx.Int { return e.To.Sub(e.From).AddC(digitBits - 1).DivC(digitBits).MaxC(1) }

// field is a range of the bits of a key's ordinal: the unsigned integer that is
// less for a key that comes earlier.
type field struct {
	*env
	shift ptx.Int
	mask  elem.Words // the bits of the field, and all below
}

func (e *env) field(from, to ptx.Int) field {
	ones := ptx.Const(e.k, ^uint32(0))
	mask := elem.Words{ones.Shl(to).Not()}
	if e.keySize == 8 {
		mask = append(mask, ones.Shl(to.SubC(32).MaxC(0)).Not())
	}
	return field{e, from, mask}
}

// whole returns the field of all the bits that count.
func (e *env) whole() field { return e.field(e.From, e.To) }

// digit returns the field of digit i, from the lowest.
func (e *env) digit(i ptx.Int) field {
	from := e.From.Add(i.MulC(digitBits))
	return e.field(from, from.AddC(digitBits).Min(e.To))
}

// through returns the field, in its place, with the bits below it.
func (f field) through(key elem.Words) elem.Words {
	out := make(elem.Words, len(key))
	for i, w := range f.asInteger(key) {
		out[i] = w.Xor(f.Flip[i]).And(f.mask[i])
	}
	return out
}

// of returns the field's value.
func (f field) of(key elem.Words) elem.Words { return shiftRight(f.through(key), f.shift) }

// index returns the value of a field of one digit.
func (f field) index(key elem.Words) ptx.Int { return ptx.Convert[int](f.of(key)[0]) }

// indexAgain is index in other words. A compiler that saw the same ones twice would
// keep each key's first result in a register.
func (f field) indexAgain(key elem.Words) ptx.Int {
	low := func(w elem.Words) elem.Word { return shiftRight(w, f.shift)[0] }
	return ptx.Convert[int](low(f.asInteger(key)).Xor(low(f.Flip[:len(key)])).And(low(f.mask)))
}

func shiftRight(w elem.Words, n ptx.Int) elem.Words {
	if len(w) == 1 {
		return elem.Words{w[0].Shr(n)}
	}
	return elem.Pack(elem.Unpack[uint64](w).Shr(n))
}

// asInteger orders floats as [elem.Key] does, but reaches both ends of the range: NaN
// is zero, and the greatest float all ones. So there is a [env.padding] either way.
func (e *env) asInteger(key elem.Words) elem.Words {
	if e.infinity == 0 {
		return key
	}
	if e.keySize == 8 {
		return elem.Pack(floatOrdinal(elem.Unpack[uint64](key), 1<<63, e.infinity))
	}
	return elem.Words{floatOrdinal(key[0], 1<<(8*e.keySize-1), uint32(e.infinity))}
}

func floatOrdinal[T uint32 | uint64](bits ptx.Val[T], sign, infinity T) ptx.Val[T] {
	size := bits.AndC(sign - 1)
	ordinal := ptx.Select(bits.GeC(sign), size.Neg(), size).AddC(^infinity)
	return ptx.Select(size.GtC(infinity), ptx.Const[T](bits.Builder(), 0), ordinal)
}

// padding returns a key with the greatest value in every field. After the real
// keys of a tile, it stays after them.
func (e *env) padding() elem.Words {
	width := words(e.keySize)
	if e.infinity == 0 {
		return elem.Map(e.Flip[:width], elem.Word.Not)
	}
	return elem.Select(e.Flip[0].EqC(0), elem.Const(e.k, e.infinity), elem.Const(e.k, e.infinity+1))[:width]
}
