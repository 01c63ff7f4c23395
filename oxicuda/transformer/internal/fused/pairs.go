package fused

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// pairs computes on words that hold two of a 16-bit float type.
type pairs nd.Type

func (p pairs) half() bool { return nd.Type(p) == nd.Float16 }

func (p pairs) unpack(words ...word) (floats []float) {
	for _, w := range words {
		if p.half() {
			both := ptx.Packed[dtype.Float16]{Bits: w}.Unpack()
			floats = append(floats, ptx.Convert[float32](both[0]), ptx.Convert[float32](both[1]))
		} else {
			floats = append(floats, ptx.Bitcast[float32](w.ShlC(16)), ptx.Bitcast[float32](w.AndC(0xFFFF0000)))
		}
	}
	return floats
}

func (p pairs) pack(x, y float) word {
	if p.half() {
		return ptx.Pack(ptx.Convert[dtype.Float16](x), ptx.Convert[dtype.Float16](y)).Bits
	}
	return ptx.Pack(ptx.Convert[dtype.BFloat16](x), ptx.Convert[dtype.BFloat16](y)).Bits
}

// twice returns a word with the same bits in each half.
func twice(k *ptx.Builder, bits uint16) word { return ptx.Const(k, uint32(bits)*0x10001) }

func (p pairs) constant(k *ptx.Builder, c float64) word {
	if p.half() {
		return twice(k, dtype.NewFloat16(c).Bits())
	}
	return twice(k, dtype.NewBFloat16(c).Bits())
}

func (p pairs) fma(x, y, z word) word {
	if p.half() {
		return instruction("fma.rn.f16x2 $0, $1, $2, $3;", x, y, z)
	}
	return instruction("fma.rn.bf16x2 $0, $1, $2, $3;", x, y, z)
}

func (p pairs) mul(x, y word) word { return p.fma(x, y, twice(x.Builder(), 0x8000)) }
func (p pairs) sub(x, y word) word { return p.fma(y, p.constant(x.Builder(), -1), x) }

// mma adds a·b to four sums, as [ptx.MMA] does.
func (p pairs) mma(sums []ptx.Var[float32], a [4]word, b [2]word) {
	if p.half() {
		mma[dtype.Float16](sums, a, b)
	} else {
		mma[dtype.BFloat16](sums, a, b)
	}
}

func mma[T dtype.Float16 | dtype.BFloat16](sums []ptx.Var[float32], a [4]word, b [2]word) {
	var left [4]ptx.Packed[T]
	var before [4]float
	for i := range left {
		left[i].Bits, before[i] = a[i], sums[i].Get()
	}
	for i, sum := range ptx.MMA(left, [2]ptx.Packed[T]{{Bits: b[0]}, {Bits: b[1]}}, before) {
		sums[i].Set(sum)
	}
}

// base returns the number from which the type's last bit counts ones, so that an integer in its fraction is added to it.
func (p pairs) base(k *ptx.Builder) word {
	if p.half() {
		return p.constant(k, 1024)
	}
	return p.constant(k, 128)
}

// fromBytes returns a word's four int8 codes, exactly.
func (p pairs) fromBytes(codes word) []word {
	k, out := codes.Builder(), make([]word, 2)
	for i := range out {
		// A code is its low seven bits less its top one, and the base cancels.
		both := permute(codes, codes, 0x1100+0x2222*uint32(i))
		out[i] = p.sub(insert(both, 0x7F, p.base(k)), insert(both, 0x80, p.base(k)))
	}
	return out
}

// fromNibbles returns a word's eight 4-bit codes, less a zero to which the base has been added, and scaled.
func (p pairs) fromNibbles(codes, zero, scale word) []word {
	odd, out := codes.ShrC(4), make([]word, 4)
	for i := range out {
		both := permute(codes, odd, 0x4400+0x1111*uint32(i))
		out[i] = p.mul(p.sub(insert(both, 0xF, p.base(codes.Builder())), zero), scale)
	}
	return out
}

// permute returns the bytes of x and y that the digits of a selector name.
func permute(x, y word, selector uint32) word {
	return instruction("prmt.b32 $0, $1, $2, $3;", x, y, ptx.Const(x.Builder(), selector))
}

// insert returns into, with the bits of each half of x that are under a mask.
func insert(x word, mask uint16, into word) word {
	return instruction("lop3.b32 $0, $1, $2, $3, 0xEA;", x, twice(x.Builder(), mask), into)
}

func instruction(text string, x, y, z word) word {
	result := ptx.NewVar(x)
	x.Builder().InlinePTX(text, result, x, y, z)
	return result.Get()
}
