package fft

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/fft/internal/planner"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Shift enqueues a copy that moves frequency zero to the centre, as NumPy's fftshift: along
// each dimension, element i goes to (i + n/2) mod n. The shape has one to three lengths.
//
// Src holds any number of packed arrays of that shape, and dst has the same length.
// They may overlap, at the cost of a second copy.
func Shift[T any](s *driver.Stream, dst, src memory.Buffer[T], shape []int) error {
	return failed("fft.Shift", shift(s, pass.Bytes(dst), pass.Bytes(src), dst.Len(), src.Len(), shape, 1))
}

// InverseShift undoes [Shift]. The two differ only along dimensions of odd length.
func InverseShift[T any](s *driver.Stream, dst, src memory.Buffer[T], shape []int) error {
	return failed("fft.InverseShift", shift(s, pass.Bytes(dst), pass.Bytes(src), dst.Len(), src.Len(), shape, 0))
}

// rotation is a three-dimensional shape, and for each dimension the element of src that goes first.
type rotation struct{ lengths, firsts [3]int }

// shift starts each dimension from its element (n+odd)/2.
func shift(s *driver.Stream, dst, src memory.Buffer[byte], room, count int, shape []int, odd int) error {
	if len(shape) < 1 || len(shape) > 3 || slices.Min(shape) < 1 {
		return planner.Invalid("the shape is %v; give one to three lengths, each at least 1", slices.Clone(shape))
	}
	r, items := rotation{lengths: [3]int{1, 1, 1}}, count
	for i, n := range shape {
		if items%n != 0 || room != count {
			return planner.Invalid("dst has %d elements and src %d; give both the same whole number of arrays of shape %v", room, count, slices.Clone(shape))
		}
		at := i + len(r.lengths) - len(shape)
		items, r.lengths[at], r.firsts[at] = items/n, n, (n+odd)/2%n
	}
	if s == nil {
		return planner.Invalid("the stream is nil; get one from a context")
	}
	if err := cmp.Or(dst.Check(s), src.Check(s)); err != nil || src.Len() == 0 {
		return err
	}
	size := src.Len() / count
	src, spare, err := apart(s, dst, src)
	if err != nil {
		return err
	}
	defer spare.Close()
	switch sizes := size | dst.Alignment() | src.Alignment(); {
	case sizes%4 == 0:
		return rotate[uint32](s, rotateWords, dst, src, r, size/4)
	case sizes%2 == 0:
		return rotate[uint16](s, rotateHalves, dst, src, r, size/2)
	}
	return rotate[uint8](s, rotateBytes, dst, src, r, size)
}

// apart returns src, or a copy of it if it overlaps dst. The caller closes the second result.
func apart(s *driver.Stream, dst, src memory.Buffer[byte]) (readable, spare memory.Buffer[byte], err error) {
	if !memory.Overlap(dst, src) {
		return src, spare, nil
	}
	if spare, err = memory.Scratch[byte](s, src.Len()); err != nil {
		return src, spare, err
	}
	if err = memory.Copy(s, spare, src); err != nil {
		spare.Close()
	}
	return spare, spare, err
}

type word interface{ uint8 | uint16 | uint32 }

// pieceBytes is what a thread stores at once.
const pieceBytes = 16

var rotateBytes, rotateHalves, rotateWords = defineRotate[uint8](1), defineRotate[uint16](2), defineRotate[uint32](4)

func init() {
	ptx.Register(func() []*ptx.Kernel { return []*ptx.Kernel{rotateBytes, rotateWords} })
}

// rotate moves elements of so many words each.
func rotate[W word](s *driver.Stream, kernel *ptx.Kernel, dst, src memory.Buffer[byte], r rotation, words int) error {
	to, err1 := memory.Reinterpret[W](dst)
	from, err2 := memory.Reinterpret[W](src)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	args := kit.Args()
	launch.AddBuffer(args, to)
	launch.AddBuffer(args, from)
	args.AddInts(r.lengths[2]*words, r.firsts[2]*words, r.lengths[1], r.firsts[1], r.lengths[0], r.firsts[0])
	const mostThreads = 65535 * 256
	return kit.Run(s, kernel, launch.For(min(kit.CeilDiv(dst.Len(), pieceBytes), mostThreads)), args)
}

// defineRotate returns a kernel whose threads each find their row once for a whole piece.
func defineRotate[W word](size int) *ptx.Kernel {
	return ptx.Define(fmt.Sprint("fft_shift_b", 8*size), func(k *ptx.Builder, dst ptx.Out[W], src ptx.In[W], width, x0, height, y0, depth, z0 ptx.Int) {
		n := pieceBytes / size
		turned := func(i, by, length ptx.Int) ptx.Int {
			return ptx.Select(i.Add(by).Ge(length), i.Add(by).Sub(length), i.Add(by))
		}
		// locate returns the start of the row of src that a word of dst comes from, and the word's column in dst.
		locate := func(i ptx.Int) (start, x ptx.Int) {
			row := i.Div(width)
			plane := row.Div(height)
			y, z := row.Sub(plane.Mul(height)), plane.Rem(depth)
			return plane.Sub(z).Add(turned(z, z0, depth)).Mul(height).Add(turned(y, y0, height)).Mul(width), i.Sub(row.Mul(width))
		}
		for piece := range k.GridStride(dst.Len().AddC(n - 1).DivC(n)) {
			first := piece.MulC(n)
			start, x := locate(first)
			from := turned(x, x0, width)
			k.If(x.Max(from).AddC(n).Le(width), func() {
				k.If(start.Add(from).AndC(n-1).EqC(0), func() { dst.Store(first, src.Load(start.Add(from), n)...) }).Else(func() {
					values := make([]ptx.Val[W], n)
					for j := range values {
						values[j] = src.At(start.Add(from).AddC(j))
					}
					dst.Store(first, values...)
				})
			}).Else(func() { // the piece crosses the end of a row, on one side or the other
				for i := range k.Stride(first, first.AddC(n).Min(dst.Len()), k.Int(1)) {
					start, x := locate(i)
					dst.Set(i, src.At(start.Add(turned(x, x0, width))))
				}
			})
		}
	})
}
