package attention

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const helperThreads = 256

// locate turns lengths or offsets into spans: for each sequence, the start and the
// number of its queries, and then of its keys. These lie in the tensors, whatever it is given.
func (p *Problem) locate(s *driver.Stream) error {
	call := kernel.NewCall()
	p.spans.Pass(call.Args)
	call.AddInts(p.Sequences, bit(p.Packed))
	limits := [...]view.Tensor{p.queryLimits, p.keyLimits}
	for of, t := range limits {
		given := !t.Absent()
		if !given {
			t = limits[1-of]
		}
		passStrided(call.Args, t)
		call.AddInts(bit(given), [...]int{p.Queries, p.Keys}[of])
	}
	return call.Run(s, locator, kit.Grid(s, p.Sequences/helperThreads+1))
}

var locator = ptx.Define("dnn_attention_locate", func(k *ptx.Builder, spans ptx.Out[int32], sequences, packed ptx.Int) {
	k.SetBlock(helperThreads)
	for of := range 2 {
		limits, stride, given, rows := ptx.Param[ptx.In[int32]](k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
		limit := func(i ptx.Int) ptx.Int {
			read := ptx.Convert[int](limits.At(i.Min(sequences.Add(packed).SubC(1)).Mul(stride)))
			return ptx.Select(given.NeC(0), read.MaxC(0).Min(rows), rows)
		}
		for i := range k.GridStride(sequences.Max(packed)) { // with no sequence, an empty span says that no row is used
			start := limit(i).Mul(packed)
			spans.Store(i.MulC(4).AddC(2*of), ptx.Convert[int32](start), ptx.Convert[int32](limit(i.Add(packed)).Sub(start).MaxC(0)))
		}
	}
})

// clearUnused fills the outputs' rows that lie in no sequence.
func (p *Problem) clearUnused(s *driver.Stream) error {
	if p.DOut.Absent() {
		return cmp.Or(p.clear(s, querySide, p.Out, 0), p.clear(s, querySide, p.LogSumExp, math.Inf(-1)))
	}
	return cmp.Or(p.clear(s, querySide, p.DQ, 0), p.clear(s, keySide, p.DK, 0), p.clear(s, keySide, p.DV, 0))
}

func (p *Problem) clear(s *driver.Stream, of side, t view.Tensor, value float64) error {
	if t.Span() == 0 || [...]bool{p.queryLimits.Absent(), p.keyLimits.Absent()}[of] {
		return nil
	}
	call, tiles := kernel.NewCall(), t.Shape[0]*t.Shape[1]*kit.CeilDiv(t.Shape[2], clearRows)
	t.Data.Pass(call.Args)
	p.spans.Slice(2*int(of), p.spans.Len()).Pass(call.Args)
	call.AddInts(t.Strides[:4]...)
	call.AddInts(tiles, t.Shape[1], t.Shape[2], max(t.Shape[3], 1), bit(p.Packed)*max(p.Sequences-1, 0))
	call.AddFloats(value)
	return call.Run(s, kernel.Of(clearer{t.Data.Type}), kit.Grid(s, tiles))
}

const clearRows = 128 // that a block looks at

type clearer struct{ view.Type }

func (c clearer) Name() string { return "attention_clear_" + c.String() }

func (c clearer) Define(k *ptx.Builder) {
	k.SetBlock(helperThreads)
	dst, spans, strides := kernel.InOut(k, c.Type), ptx.Param[ptx.In[int32]](k), kernel.Ints(k, 4)
	tiles, heads, rows, size, further, value := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Scalar(k)
	span := func(i ptx.Int, part int) ptx.Int { return ptx.Convert[int](spans.At(i.MulC(4).AddC(part))) }
	for n := range kit.Blocks(k, tiles) {
		at := kernel.Unravel(n, heads, rows.AddC(clearRows-1).DivC(clearRows))
		first, last := at[2].MulC(clearRows), at[0].Add(further) // an item has the sequences from its own to last
		from, to, end := span(at[0], 0), span(last, 0).Add(span(last, 1)), first.AddC(clearRows).Min(rows)
		k.If(first.Lt(from).Or(end.Gt(to)), func() {
			for e := range k.Stride(k.ThreadIdx().X, end.Sub(first).Mul(size), k.Int(helperThreads)) {
				index := kernel.Unravel(e, size)
				row := first.Add(index[0])
				k.If(row.Lt(from).Or(row.Ge(to)), func() { dst.Store(kernel.Offset([]ptx.Int{at[0], at[1], row, index[1]}, strides), value) })
			}
		})
	}
}
