package lu

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// Every GPU with clusters runs small ones.
const smallCluster, largeCluster = 8, 16

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{
			kernel.Of(resident{dense.Float64, 32, 256, true}),
			kernel.Of(portable{dense.Complex64, 8}),
			kernel.Of(swapper{dense.Float32}),
		}
	})
}

// limitCluster asks for large clusters if the matrix needs them, and does without if the device has no room for one.
func (e *elimination) limitCluster() {
	if e.Cluster <= smallCluster || e.a.Rows <= smallCluster*e.Threads*rowsPerThread {
		return
	}
	f, err := e.s.Context().Function(kernel.Of(resident{e.a.Type, e.Leaf, e.Threads, true}))
	if err == nil && f.SetLargeClusters(true) == nil {
		if active, err := f.ActiveClusters(e.Cluster, e.Threads, 0); err == nil && active > 0 {
			return
		}
	}
	e.Cluster = smallCluster
}

// leaf factors a few of a panel's columns in one launch. That also swaps the rows
// of the panel's other columns, and finishes the rows of U in those on the right.
func (e elimination) leaf(cols, panel span) error {
	a := e.block(e.below(cols.from), panel)
	call := func() kernel.Call {
		return kernel.With(a).Words(e.pivots.Slice(cols.from, cols.to)).Ints(cols.from-panel.from, cols.len(), cols.from)
	}
	if e.Threads > 0 {
		v := resident{a.Type, e.Leaf, e.Threads, true}
		needed := kit.CeilDiv(a.Rows, e.Threads*rowsPerThread)
		helpful := min(kit.CeilDiv(a.Cols-cols.len(), e.Threads/kernel.WarpSize*columnsPerWarp), smallCluster)
		blocks, processors := max(needed, helpful), e.s.Context().Device().Processors
		switch {
		case needed <= e.Cluster:
			blocks = min(ceilPower(max(blocks, 2)), e.Cluster) // a lone block may not send
			return call().Run(e.s, v, launch.Grid(blocks).Cluster(blocks))
		case needed <= processors:
			v.cluster, blocks = false, min(blocks, processors)
			job := dense.Job{Stream: e.s}
			defer job.Close()
			boxes := 2 * blocks
			rows, sizes, places := job.Matrix(a.Type, boxes*e.Leaf, 1), job.Matrix(a.Type.Real(), boxes, 1), job.Ints(boxes)
			job.Do(func() error { return call().Numbers(rows, sizes).Words(places).Run(e.s, v, launch.Grid(blocks)) })
			return job.Err
		}
	}
	return call().Run(e.s, portable{a.Type, e.Leaf}, launch.Grid(1))
}

// ceilPower returns the least power of two that is at least n, which is positive.
func ceilPower(n int) int { return 1 << bits.Len(uint(n-1)) }

// leafParams is what every leaf kernel takes.
type leafParams[F field.Real] struct {
	a           kernel.Matrix[F] // the panel, from the leaf's first row down
	pivots      ptx.Out[int32]
	left, width ptx.Int // the leaf's columns
	top         ptx.Int // the rows above a, which pivots count
}

func newLeafParams[F field.Real](f field.Field[F]) leafParams[F] {
	return leafParams[F]{kernel.InOut(f), ptx.Param[ptx.Out[int32]](f.K), kernel.Int(f.K), kernel.Int(f.K), kernel.Int(f.K)}
}

// multiplier returns x/pivot. A zero pivot, which has only zeros below it, counts as 1.
func multiplier[F field.Real](f field.Field[F], x, pivot field.Num[F]) field.Num[F] {
	if f.Complex { // The division adds two parts of each, and an infinite sum would make the quotient zero.
		shrink := ptx.Select(pivot.MaxPart().GtC(0x1p64), ptx.Const[F](f.K, 0.25), ptx.Const[F](f.K, 1))
		x, pivot = x.Scale(shrink), pivot.Scale(shrink)
	}
	return x.Div(field.Select(pivot.IsZero(), f.Const(1), pivot))
}
