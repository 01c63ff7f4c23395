package gemm

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// copyOf points m, and the step between its items, at a copy that is arranged as
// a says. The caller closes the array that it returns.
func (a arrangement) copyOf(s *driver.Stream, m *view.Matrix, items int, step *int) (view.Array, error) {
	to := a.matrix(m.Rows, m.Cols)
	lines, length := to.Lines()
	var err error
	if to.Data, err = view.Scratch(s, a.typ, items*lines*to.Stride); err != nil {
		return view.Array{}, err
	}
	from, dst := m.Data, to.Data
	if from.Type == dst.Type && isFloat8(from.Type) { // as bytes, since converting would saturate an infinity
		from.Type, dst.Type = view.Int8, view.Int8
	}
	c := copier{from.Type, dst.Type, m.ColMajor != a.colMajor, a.round}
	grid := kit.For(dst.Bytes.Len() / view.Alignment)
	if c.transposes {
		grid = kit.Grid(s, items*kit.CeilDiv(lines, copySide)*kit.CeilDiv(length, copySide))
	}
	args := kit.Args()
	dst.Pass(args)
	from.Pass(args)
	args.AddInts(items, lines, length, to.Stride, m.Stride, *step)
	if err := kit.Run(s, c.kernel(), grid, args); err != nil {
		to.Data.Close()
		return view.Array{}, err
	}
	if *m = to; *step != 0 {
		*step = lines * to.Stride
	}
	return to.Data, nil
}

// copier is a kernel that copies items of so many lines. It pads each line with
// its last element, which nothing reads.
type copier struct {
	from, to          view.Type
	transposes, round bool
}

var copiers kernel.Cache[copier]

func (c copier) kernel() *ptx.Kernel {
	return copiers.Get(c, func(c copier) *ptx.Kernel {
		name, body := "align", copying.along
		if c.transposes {
			name, body = "transpose", copying.across
		}
		return ptx.Define(fmt.Sprintf("gemm_%s_%s_%s", name, c.from, c.to), func(k *ptx.Builder) {
			next := func() ptx.Int { return ptx.Param[ptx.Int](k) }
			x := copying{c, k, elements[c.to].inOut(k), elements[c.from].in(k), next(), next(), next(), next(), next(), next()}
			k.EndPrologue()
			body(x)
		})
	})
}

type copying struct {
	copier
	k                            *ptx.Builder
	dst                          target
	src                          source
	items, lines, length, padded ptx.Int // of the copy
	stride, step                 ptx.Int // of the source
}

// piece returns the number of elements in one aligned store.
func (x copying) piece() int { return view.Alignment / x.to.Size() }

func (x copying) read(i ptx.Int) value {
	v := x.src.at(i)
	if x.round { // to nearest even, and NaN stays
		bits := ptx.Bitcast[uint32](v.single)
		bits = bits.AddC(0xfff).Add(bits.ShrC(13).AndC(1)).AndC(^uint32(0x1fff))
		v.single = ptx.Select(ptx.IsNaN(v.single), ptx.Bitcast[float32](ptx.Const[uint32](x.k, 0x7fffe000)), ptx.Bitcast[float32](bits))
	}
	return v
}

func (x copying) along() {
	for n := range x.k.GridStride(x.padded.DivC(x.piece()).Mul(x.lines).Mul(x.items)) {
		at := n.MulC(x.piece())
		line := at.Div(x.padded)
		item, pos := line.Div(x.lines), at.Sub(line.Mul(x.padded))
		start := item.Mul(x.step).Add(line.Sub(item.Mul(x.lines)).Mul(x.stride))
		values := make([]value, x.piece())
		for i := range values {
			values[i] = x.read(start.Add(pos.AddC(i).Min(x.length.SubC(1))))
		}
		x.dst.store(at, values...)
	}
}

const (
	copySide    = 64
	copyThreads = 256
)

// across transposes squares through shared memory.
func (x copying) across() {
	const pitch = copySide + 1
	k := x.k
	k.SetBlock(copyThreads)
	square, thread := ptx.NewShared[float32](k, copySide*pitch), k.ThreadIdx().X
	down, wide := x.lines.AddC(copySide-1).DivC(copySide), x.length.AddC(copySide-1).DivC(copySide)
	for n := range kit.Blocks(k, down.Mul(wide).Mul(x.items)) {
		item, top, left := n.Div(wide).Div(down), n.Div(wide).Rem(down).MulC(copySide), n.Rem(wide).MulC(copySide)
		start := item.Mul(x.step).Add(top.Add(thread.RemC(copySide)).Min(x.lines.SubC(1)))
		for i := 0; i < copySide; i += copyThreads / copySide {
			pos := thread.DivC(copySide).AddC(i)
			v := x.read(start.Add(left.Add(pos).Min(x.length.SubC(1)).Mul(x.stride)))
			square.Set(thread.RemC(copySide).MulC(pitch).Add(pos), v.as(view.Float32).single)
		}
		k.Barrier()
		perLine := copySide / x.piece()
		for i := 0; i < copySide; i += copyThreads / perLine {
			line, pos := thread.DivC(perLine).AddC(i), thread.RemC(perLine).MulC(x.piece())
			k.If(top.Add(line).Lt(x.lines).And(left.Add(pos).Lt(x.padded)), func() {
				values := make([]value, x.piece())
				for j := range values {
					values[j] = valueOf(square.At(line.MulC(pitch).Add(pos).AddC(j)))
				}
				x.dst.store(item.Mul(x.lines).Add(top).Add(line).Mul(x.padded).Add(left).Add(pos), values...)
			})
		}
		k.Barrier()
	}
}
