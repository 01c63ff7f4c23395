package multiply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
	"github.com/oxicuda-go/oxicuda/sparse/internal/store"
)

func hashed(x ptx.Val[uint32]) ptx.Val[uint32] {
	for range 3 {
		x = x.Xor(x.ShrC(15)).AddC(1).MulC(0x9e3779b1)
	}
	return x
}

// drawGraph is [rmat] on the device, where it is quick enough for large graphs.
var drawGraph = ptx.Define("draw_graph", func(k *ptx.Builder, rows, cols ptx.Out[int32], scale ptx.Int) {
	var table []int32
	for _, q := range quadrants {
		table = append(table, int32(q))
	}
	for e := range k.GridStride(rows.Len()) {
		i, j := ptx.NewVar(ptx.Const[int32](k, 0)), ptx.NewVar(ptx.Const[int32](k, 0))
		for level := range k.Range(scale) {
			random := hashed(ptx.Convert[uint32](e).MulC(32).Add(ptx.Convert[uint32](level)))
			quadrant := ptx.NewTable(k, table).At(ptx.Convert[int](random.ShrC(24)))
			i.Set(i.Get().MulC(2).Add(quadrant.ShrC(1)))
			j.Set(j.Get().MulC(2).Add(quadrant.AndC(1)))
		}
		rows.Set(e, i.Get())
		cols.Set(e, j.Get())
	}
})

// drawIntegers gives values so small that sums of their products are exact in any order.
var drawIntegers = ptx.Define("draw_integers", func(k *ptx.Builder, x ptx.Out[float32]) {
	for i := range k.GridStride(x.Len()) {
		x.Set(i, ptx.Convert[float32](hashed(ptx.Convert[uint32](i)).ShrC(30)).SubC(1))
	}
})

// BenchmarkSweep times settings on R-MAT graphs, for a vector and for 128 columns. The
// first of each is the default, and the others must give its result.
func BenchmarkSweep(b *testing.B) {
	s := gputest.Stream(b)
	hot := func(kib int) func(*settings) {
		return func(c *settings) { c.hotBytes = min(kib<<10, s.Context().Device().MaxShared&^15) }
	}
	lanes := func(n int) func(*settings) { return func(c *settings) { c.lanes = n } }
	usual, noHints := func(*settings) {}, func(c *settings) { c.hints = false }
	sweep(b, s, 22, 1, usual, hot(0), hot(96), hot(160), hot(192), withSpan(512), noHints)
	sweep(b, s, 20, 128, usual, lanes(4), lanes(8), lanes(32), withSpan(512), noHints)
}

func sweep(b *testing.B, s *driver.Stream, scale, width int, changes ...func(*settings)) {
	if gputest.Small(s) {
		scale = 6
	}
	n, work := 1<<scale, array.Arena{Stream: s}
	defer work.Close()
	integers := func(n int) array.Array {
		x := work.Alloc(array.Float32, n)
		require.NoError(b, cmp.Or(work.Err, launch.Run(s, drawIntegers, kit.For(n), array.Typed[float32](x))))
		return x
	}
	points := store.Layout{Format: store.Format{Kind: store.COO}, Rows: n, Cols: n, Offsets: work.Alloc(array.Int32, 0)}
	points.Row, points.Col, points.Values = work.Alloc(array.Int32, 16*n), work.Alloc(array.Int32, 16*n), integers(16*n)
	require.NoError(b, kernel.With(points.Row, points.Col).Ints(scale).Run(s, drawGraph, kit.For(16*n)))
	view, err := store.New(s, points)
	require.NoError(b, err)
	defer view.Close()
	graph, err := view.Follow(s)
	require.NoError(b, err)
	defer graph.Close()

	in := array.Dense{Data: integers(n * width), Rows: n, Cols: width, Layout: blas.Layout{Stride: width}}
	out := result{in, 1, 0}
	out.Data = integers(n * width)
	var want []float32
	for _, change := range changes {
		require.NoError(b, out.Data.Bytes.Clear(s))
		measure(b, s, graph.Matrix, change, in, out)
		got := gputest.Read(b, s, array.Typed[float32](out.Data.Slice(0, min(n*width, 1<<22))))
		if want == nil {
			want = got
		}
		require.True(b, slices.Equal(want, got), "the result differs")
	}
}

func measure(b *testing.B, s *driver.Stream, m csr.Matrix, change func(*settings), in array.Dense, out result) {
	c := settingsFor(s.Context().Device(), m)
	change(&c)
	began := time.Now()
	p, err := analyse(s, m, c)
	require.NoError(b, err)
	defer p.owned.Close()
	require.NoError(b, cmp.Or(p.pack(s), s.Wait(context.Background())))
	planning := time.Since(began)

	const runs = 5
	for i := range runs + 1 {
		require.NoError(b, p.mul(s, in, out))
		if i == 0 {
			require.NoError(b, s.Wait(context.Background()))
			began = time.Now()
		}
	}
	require.NoError(b, s.Wait(context.Background()))
	fmt.Printf("width %-3d %6d µs, planned in %6d µs %+v %v\n", in.Cols, time.Since(began).Microseconds()/runs, planning.Microseconds(), c, p)
}
