package attention

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// statistics returns scratch memory for the caller to close: a packed float32 tensor
// of [batch, heads, queries, 2], with what the backward pass needs of each query.
//
// The first of a pair is the log-sum-exp in base 2, so that a probability is
// 2^(score·ScaleLog2 - first). If the query sees no key, it is huge, and those are zeros.
// The second is dout·out, the mean under them of their gradients.
// The pairs of rows that lie in no sequence may be anything.
func (p *Problem) statistics(s *driver.Stream) (view.Tensor, error) {
	rows := p.LogSumExp.Len()
	data, err := view.Scratch(s, view.Float32, 2*rows)
	t := view.Packed(data, p.Q.Shape[0], p.Heads, p.Queries, 2)
	if err != nil || rows == 0 {
		return t, err
	}
	v := statistician{p.Type, 1}
	if n := 16 / p.Type.Size(); p.ValueSize%n == 0 && p.Out.Aligned(3, 16) && p.DOut.Aligned(3, 16) {
		v.vector = n
	}
	call := kernel.NewCall()
	data.Pass(call.Args)
	passStrided(call.Args, p.LogSumExp)
	passStrided(call.Args, p.Out)
	passStrided(call.Args, p.DOut)
	call.AddInts(rows, p.Heads, p.Queries, p.ValueSize)
	if err := call.Run(s, kernel.Of(v), kit.Grid(s, kit.CeilDiv(rows, helperThreads/rowThreads))); err != nil {
		data.Close()
		return view.Tensor{}, err
	}
	return t, nil
}

// Probability returns one from its logarithm in base 2: a score less its row's log-sum-exp.
// If a whole row's mask is as low as -10⁹, rounding alone can make that large enough to overflow.
func (g *geometry) Probability(log kernel.Float) kernel.Float {
	if g.Masked {
		log = ptx.Select(log.GtC(0), ptx.Const[float32](g.k, 0), log) // unlike Min, this keeps a NaN
	}
	return ptx.FastExp2(log)
}

const rowThreads = 8 // that share a query

type statistician struct {
	view.Type
	vector int
}

func (v statistician) Name() string {
	if v.vector > 1 {
		return "attention_statistics_wide_" + v.String()
	}
	return "attention_statistics_" + v.String()
}

func (v statistician) Define(k *ptx.Builder) {
	const perBlock = helperThreads / rowThreads
	k.SetBlock(helperThreads)
	pairs := ptx.Param[ptx.Out[float32]](k)
	lse, lseStrides := kernel.In(k, view.Float32), kernel.Ints(k, 3)
	out, outStrides := kernel.In(k, v.Type), kernel.Ints(k, 4)
	dout, doutStrides := kernel.In(k, v.Type), kernel.Ints(k, 4)
	rows, heads, queries, size := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	parts, thread := ptx.NewShared[float32](k, helperThreads), k.ThreadIdx().X
	k.EndPrologue()
	for n := range kit.Blocks(k, rows.AddC(perBlock-1).DivC(perBlock)) {
		row, lane := n.MulC(perBlock).Add(thread.DivC(rowThreads)), thread.RemC(rowThreads)
		index, sum := kernel.Unravel(row.Min(rows.SubC(1)), heads, queries), kernel.Vars(k, 1, 0)[0]
		for col := range k.Stride(lane.MulC(v.vector), size, k.Int(rowThreads*v.vector)) {
			at := []ptx.Int{index[0], index[1], index[2], col}
			y, dy := out.Load(kernel.Offset(at, outStrides), v.vector), dout.Load(kernel.Offset(at, doutStrides), v.vector)
			for i := range y {
				sum.Set(ptx.FMA(y[i], dy[i], sum.Get()))
			}
		}
		parts.Set(thread, sum.Get())
		k.Barrier()
		k.If(lane.EqC(0).And(row.Lt(rows)), func() {
			total, log := sum.Get(), lse.At(kernel.Offset(index, lseStrides))
			for i := 1; i < rowThreads; i++ {
				total = total.Add(parts.At(thread.AddC(i)))
			}
			pairs.Store(row.MulC(2), ptx.Select(log.LtC(4*hidden), ptx.Const[float32](k, -4*hidden), log.MulC(math.Log2E)), total)
		})
		k.Barrier()
	}
}
