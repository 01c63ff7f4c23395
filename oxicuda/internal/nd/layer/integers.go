package layer

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// integerProduct is the kernel for the integers that package blas does not multiply.
// A block takes a square of c, and a thread one element of it.
type integerProduct struct{ typ nd.Type }

const side = 16

func (m batched) multiplyIntegers() error {
	call := kernel.NewCall()
	for _, x := range [...]nd.Array{m.c, m.a, m.b} {
		each.Pass(call, x)
		call.AddInts(x.Strides...)
	}
	rows, cols := m.c.Shape[1], m.c.Shape[2]
	down, across := (rows+side-1)/side, (cols+side-1)/side
	squares := m.c.Shape[0] * down * across
	call.AddInts(rows, cols, m.a.Shape[2], down, across, squares)
	return call.Run(m.s, integerProduct{m.c.Type}, kit.Grid(m.s, squares))
}

func (p integerProduct) Name() string { return "matmul_" + p.typ.String() }

func (p integerProduct) Define(k *ptx.Builder) {
	k.SetBlock(side * side)
	strides := func() func(item, row, col ptx.Int) ptx.Int {
		step, down, across := kernel.Int(k), kernel.Int(k), kernel.Int(k)
		return func(item, row, col ptx.Int) ptx.Int { return item.Mul(step).Add(row.Mul(down)).Add(col.Mul(across)) }
	}
	c, inC := each.Output(k, p.typ), strides()
	a, inA := each.Input(k, p.typ), strides()
	b, inB := each.Input(k, p.typ), strides()
	rows, cols, depth, down, across, squares := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	left, right := each.Shared(k, p.typ, side*side), each.Shared(k, p.typ, side*side)
	me, zero := k.ThreadIdx().X, each.Integer(k, p.typ, 0)
	y, x := me.DivC(side), me.RemC(side)
	for square := range kit.Blocks(k, squares) {
		item, row, col := square.Div(across).Div(down), square.Div(across).Rem(down).MulC(side).Add(y), square.Rem(across).MulC(side).Add(x)
		sum := each.NewVar(zero)
		for from := range k.Stride(k.Int(0), depth, k.Int(side)) {
			// Past an edge both read the edge again, and a counts as zero.
			ofA := a.At(inA(item, row.Min(rows.SubC(1)), from.Add(x).Min(depth.SubC(1))))
			left.Set(me, each.Select(from.Add(x).Lt(depth), ofA, zero))
			right.Set(me, b.At(inB(item, from.Add(y).Min(depth.SubC(1)), col.Min(cols.SubC(1)))))
			k.Barrier()
			for i := range side {
				sum.Set(sum.Get().Add(left.At(y.MulC(side).AddC(i)).Mul(right.At(x.AddC(i * side)))))
			}
			k.Barrier()
		}
		k.If(row.Lt(rows).And(col.Lt(cols)), func() { c.Set(inC(item, row, col), sum.Get()) })
	}
}
