package quant

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	team           = 32 // threads that share a row of W
	portableTokens = 4
)

// portable has a team multiply each row of W by a few of x.
type portable struct {
	format
	x              view.Type
	vector, tokens int
	bias           bool
}

func (v portable) Name() string {
	return fmt.Sprintf("quantized_linear_%v_%v_v%d_%d_%t", v.format, v.x, v.vector, v.tokens, v.bias)
}

func (p *Product) runPortable(s *driver.Stream) error {
	v := portable{p.W.format(), p.X.Data.Type, p.W.vector(p.X), portableTokens, !p.Bias.Absent()}
	if p.X.Shape[0] == 1 {
		v.tokens = 1
	}
	passes := kit.CeilDiv(p.X.Shape[0], v.tokens)
	call, blocks := kernel.NewCall(), passes*kit.CeilDiv(p.W.rows(), threads/team)
	p.W.pass(call)
	call.AddStrided(p.X, p.Y, p.Bias)
	call.AddInts(blocks, passes, p.X.Shape[0], p.W.rows(), p.W.cols())
	return call.Run(s, kernel.Of(v), kit.Grid(s, blocks))
}

func (v portable) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	read, in := v.declareReader(k, v.vector), declareLines(k, kernel.In(k, v.x), v.vector)
	y, bias := kernel.Slot{Type: v.x, Rank: 2}.InOut(k), biasSlot(v.x, v.bias).In(k)
	blocks, passes, tokens, outputs, inputs := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	lane := k.ThreadIdx().X.AndC(team - 1)
	k.EndPrologue()
	for block := range kit.Blocks(k, blocks) {
		index := kernel.Unravel(block, passes)
		row, first := index[0].MulC(threads/team).Add(k.ThreadIdx().X.DivC(team)), index[1].MulC(v.tokens)
		sums := kernel.Vars(k, v.tokens, 0)
		for col := range k.Stride(lane.MulC(v.vector), inputs, k.Int(team*v.vector)) {
			w := read(row.Min(outputs.SubC(1)), col)
			for i, sum := range sums {
				for j, x := range in.load(first.AddC(i).Min(tokens.SubC(1)), col, v.vector) {
					sum.Set(ptx.FMA(x, w[j], sum.Get()))
				}
			}
		}
		mine := rows.Map(v.tokens, func(i int) kernel.Float { return sums[i].Get() })
		for i, total := range rows.Sums(v.tokens).Tree(k, threads, mine, lane, k.Int(team), k.Int(1)) {
			token := first.AddC(i)
			k.If(lane.EqC(0).And(row.Lt(outputs)).And(token.Lt(tokens)), func() { y.Set(total.Add(bias.At(row)), token, row) })
		}
		k.Barrier()
	}
}
