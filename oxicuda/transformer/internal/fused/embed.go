package fused

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Rates returns frequencies of less than a turn as 64-bit fractions of one, the high word
// first. Their products with a position wrap exactly, so a late token's angles lose nothing.
func Rates(frequencies []float32) []uint32 {
	rates := make([]uint32, 0, 2*len(frequencies))
	for _, f := range frequencies {
		rate := uint64(math.Ldexp(float64(f)/(2*math.Pi), 64))
		rates = append(rates, uint32(rate>>32), uint32(rate))
	}
	return rates
}

// Embedding is the operands of [Embed].
type Embedding struct {
	X      nd.Array // [rows, hidden], written
	Angles nd.Array // [rows, pairs, 2] in float32, written: the cosines and sines, times Scale

	Table             nd.Array // [vocabulary, hidden]
	Tokens, Positions nd.Array // [rows]. The token ^i stands for element i of Fed
	Fed               nd.Array // which is not empty
	FedCount          int      // how many of its elements count
	Rates             nd.Array
	Scale             float64
}

// Embed begins a step. No later kernel starts before all that precedes this one has ended,
// so they may read the weights and the step's plan while they wait for their turn.
func Embed(s *driver.Stream, e Embedding) error {
	call, rows, hidden := kernel.NewCall(), e.X.Shape[0], e.X.Shape[1]
	pass(call, e.X, e.Angles, e.Table, e.Tokens, e.Positions, e.Fed, e.Rates)
	call.AddInts(rows, e.Table.Shape[0], e.FedCount)
	call.AddFloats(e.Scale)
	return call.Run(s, embedder{e.X.Type, hidden, e.Angles.Shape[1]}, kit.Grid(s, rows))
}

type embedder struct {
	typ           nd.Type
	hidden, pairs int
}

func (v embedder) Name() string { return fmt.Sprintf("llm_embed_%v_%d_%d", v.typ, v.hidden, v.pairs) }

func (v embedder) Define(k *ptx.Builder) {
	k.SetBlock(portableThreads)
	x, angles, table := each.Output(k, v.typ), each.Output(k, nd.Float32), each.Input(k, v.typ)
	tokens, positions, fed, rates := each.Input(k, nd.Int32), each.Input(k, nd.Int32), each.Input(k, nd.Int32), inWords(k)
	rows, vocabulary, fedCount, scale := kernel.Int(k), kernel.Int(k), kernel.Int(k), ptx.Param[float](k)
	thread, width := k.ThreadIdx().X, vector(v.typ, v.hidden)
	k.EndPrologue()
	for row := range kit.Blocks(k, rows) {
		token := ptx.NewVar(tokens.At(row).Int())
		at := token.Get().Not()
		k.If(below(at, fedCount), func() { token.Set(fed.At(at).Int()) })
		from := ptx.Select(below(token.Get(), vocabulary), token.Get(), k.Int(0)).MulC(v.hidden)
		for col := range k.Stride(thread.MulC(width), k.Int(v.hidden), k.Int(portableThreads*width)) {
			x.Store(row.MulC(v.hidden).Add(col), table.Load(from.Add(col), width)...)
		}
		for pair := range k.Stride(thread, k.Int(v.pairs), k.Int(portableThreads)) {
			position, rate := positions.At(row).Words()[0], rates.Load(pair.MulC(2), 2)
			phase := ptx.Bitcast[int32](position.Mul(rate[0]).Add(ptx.MulHi(position, rate[1])))
			sin, cos := ptx.SincosPi(ptx.Convert[float32](phase).MulC(0x1p-31))
			store(angles, row.MulC(v.pairs).Add(pair).MulC(2), cos.Mul(scale), sin.Mul(scale))
		}
	}
}
