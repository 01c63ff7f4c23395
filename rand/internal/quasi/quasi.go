// Package quasi has the kernels of the low-discrepancy sequences.
package quasi

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/rand/internal/directions"
	"github.com/oxicuda-go/oxicuda/rand/internal/sample"
	"github.com/oxicuda-go/oxicuda/rand/internal/word"
)

// Kind is a way to make coordinates. Each takes a table with a row for each dimension.
type Kind string

// The kinds.
const (
	Sobol     Kind = "sobol"          // a row is the direction numbers
	Scrambled Kind = "scrambledsobol" // those, and then KeyWords random words
	Halton    Kind = "halton"         // a prime below 2¹⁶
)

// KeyWords is the size of the key that scrambles a dimension.
const KeyWords = 2

const (
	threadBits = 8
	threads    = 1 << threadBits
	tile       = 32 * threads // points of one dimension, for a block
)

// Kernel returns the kernel for uniform coordinates, or for their normal quantiles.
func Kernel[T dtype.Float](kind Kind, normal bool) *ptx.Kernel {
	type key struct {
		kind   Kind
		normal bool
	}
	return kit.Cached(key{kind, normal}, func() *ptx.Kernel { return define[T](kind, normal) })
}

func define[T dtype.Float](kind Kind, normal bool) *ptx.Kernel {
	name := "rand." + string(kind) + ".uniform." + word.Name[T]()
	if normal {
		name = "rand." + string(kind) + ".normal." + word.Name[T]()
	}
	return ptx.Define(name, func(k *ptx.Builder, dst ptx.Out[T], table ptx.In[uint32], points ptx.Int, offset word.Word) {
		k.SetBlock(threads)
		tiles := points.AddC(tile - 1).DivC(tile)
		for block := range k.Stride(k.BlockIdx().X, dst.Len().Div(points).Mul(tiles), k.GridDim().X) {
			dimension, top := block.Div(tiles), block.Rem(tiles).MulC(tile)
			first := top.Add(k.ThreadIdx().X)
			k.If(first.Lt(points), func() {
				next := kind.start(table, dimension, offset.Add(ptx.Convert[uint32](first)))
				for i := range k.Stride(first, top.AddC(tile).Min(points), k.Int(threads)) {
					dst.Set(dimension.Mul(points).Add(i), value[T](next(offset.Add(ptx.Convert[uint32](i))), normal))
				}
			})
		}
	})
}

// Run fills dst with the points from offset on, a dimension at a time.
func Run[T dtype.Float](s *driver.Stream, dst memory.Buffer[T], kind Kind, normal bool, rows []uint32, dimensions int, offset uint32) error {
	table, err := memory.From(s, rows)
	if err != nil {
		return err
	}
	defer table.Close()
	points := dst.Len() / dimensions
	return launch.Run(s, Kernel[T](kind, normal), kit.Grid(s, kit.CeilDiv(points, tile)*dimensions), dst, table, points, offset)
}

func value[T dtype.Float](x word.Word, normal bool) ptx.Val[T] {
	wide := sample.Words[T]() == 2
	switch {
	case normal && wide:
		return ptx.Convert[T](quantile[float64](x, 32))
	case normal:
		return ptx.Convert[T](quantile[float32](x, 24))
	case wide:
		return sample.Uniform[T]([]word.Word{word.Const(x, 0), x})
	}
	return sample.Uniform[T]([]word.Word{x})
}

// quantile returns the normal quantile at the middle of the interval that x's first
// bits choose, which is neither zero nor one.
func quantile[F sample.Real](x word.Word, bits int) ptx.Val[F] {
	steps := ptx.Bitcast[int32](x.XorC(1 << 31)).ShrC(32 - bits)
	return ptx.Erfinv(ptx.Convert[F](steps).AddC(0.5).MulC(F(math.Ldexp(1, 1-bits)))).MulC(math.Sqrt2)
}

// start returns what builds a thread's coordinates, as 32-bit fractions. It must be
// called for the point first, and then for each that is a block's threads further on.
func (kind Kind) start(table ptx.In[uint32], dimension ptx.Int, first word.Word) func(point word.Word) word.Word {
	switch kind {
	case Halton:
		base := table.At(dimension)
		return func(point word.Word) word.Word { return radicalInverse(point, base) }
	case Scrambled:
		row := dimension.MulC(directions.Bits + KeyWords)
		next, add, scale := sobol(table, row, first), table.At(row.AddC(directions.Bits)), table.At(row.AddC(directions.Bits+1))
		return func(point word.Word) word.Word { return scramble(next(point), add, scale) }
	default:
		return sobol(table, dimension.MulC(directions.Bits), first)
	}
}

// sobol takes the points in the order of the Gray code. Of that, a step of a power of
// two changes only two bits.
func sobol(table ptx.In[uint32], row ptx.Int, first word.Word) func(point word.Word) word.Word {
	k, gray, x := first.Builder(), first.Xor(first.ShrC(1)), ptx.NewVar(word.Const(first, 0))
	for bit := range k.Range(k.Int(32).Sub(ptx.LeadingZeros(gray))) {
		x.Set(x.Get().Xor(table.At(row.Add(bit)).Mul(gray.Shr(bit).AndC(1))))
	}
	always := table.At(row.AddC(threadBits - 1))
	return func(point word.Word) word.Word {
		now := x.Get()
		carry := ptx.LeadingZeros(ptx.ReverseBits(point.OrC(threads - 1).Not())).MinC(directions.Bits - 1)
		x.Set(now.Xor(always).Xor(table.At(row.Add(carry))))
		return now
	}
}

// scramble flips each bit of x by a hash of those above it, which is Owen's nested
// scrambling in the manner of Laine and Karras, with Vegdahl's constants (2021). With
// the bits reversed, sums and products have just that property.
func scramble(x, add, scale word.Word) word.Word {
	x = ptx.ReverseBits(x)
	x = x.Xor(x.MulC(0x3D20ADEA)).Add(add).Mul(scale.OrC(1))
	x = x.Xor(x.MulC(0x05526C56))
	return ptx.ReverseBits(x.Xor(x.MulC(0x53A22864)))
}

// radicalInverse mirrors n's digits about the point, and rounds down. It divides in
// halves of a word, so every device gets the same bits.
func radicalInverse(n, base word.Word) word.Word {
	k := n.Builder()
	place, most := ptx.NewVar(word.Const(n, 1)), n.Div(base)
	for range k.While(func() ptx.Bool { return place.Get().Le(most) }) {
		place.Set(place.Get().Mul(base))
	}
	x, rest := ptx.NewVar(word.Const(n, 0)), ptx.NewVar(n)
	for range k.While(func() ptx.Bool { return place.Get().NeC(0) }) {
		digit := rest.Get().Div(place.Get())
		upper := digit.ShlC(16).Or(x.Get().ShrC(16))
		lower := upper.Rem(base).ShlC(16).Or(x.Get().AndC(0xFFFF))
		x.Set(upper.Div(base).ShlC(16).Or(lower.Div(base)))
		rest.Set(rest.Get().Sub(digit.Mul(place.Get())))
		place.Set(place.Get().Div(base))
	}
	return x.Get()
}
