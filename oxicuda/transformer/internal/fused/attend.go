package fused

import (
	"cmp"
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// Attention is that of single tokens, each to a sequence that ends with it.
type Attention struct {
	Y, Queries nd.Array // [tokens, heads, size]
	Pages
	Table   nd.Array // [tokens, pages]
	Lengths nd.Array // [tokens]. Zero gives zeros
	Window  int      // or zero
}

// Takes reports whether Run can do the work, and is likely to beat dnn.Decode, which reads less but starts later.
func (a *Attention) Takes(d driver.Device, t Tuning) bool {
	h := a.heads()
	return d.Features.Has(ptx.FeatureWarp32) && d.Features.Has(ptx.FeatureInlinePTX) && h.typ.Size() == 2 && h.size >= 8 && h.size&(h.size-1) == 0 &&
		a.Table.Shape[0] <= t.Tokens && a.Table.Shape[1] <= t.Pages
}

// Run enqueues the attention. A token's result does not depend on the other tokens, or on their number.
func (a *Attention) Run(s *driver.Stream, t Tuning) error {
	call, pages := kernel.NewCall(), a.Table.Shape[1]
	v := attender{a.heads(), a.Queries.Shape[1], t.AttentionWarps, t.AttentionKeys, relayOn(s.Context().Device())}
	pass(call, a.Y)
	passWords(call, a.Queries, a.Keys, a.Values, a.Table, a.Lengths)
	call.AddInts(pages, cmp.Or(a.Window, pages*PageSize))
	return call.Run(s, v, v.relay.launch(launch.Grid(v.queries, a.Table.Shape[0]).Shared(4*pages)))
}

// attender has a block for each head of each token, since a short sequence's time is all latency.
// While it waits for its query, it looks up the pages and brings them into the L2 cache.
// Teams of lanes then take the keys in turn, each with a softmax of its own.
type attender struct {
	heads
	queries     int // heads of them
	warps, keys int
	relay       relay
}

func (v attender) Name() string {
	return fmt.Sprintf("llm_attend_%v_%d_%dx%d_%t", v.heads, v.queries, v.warps, v.keys, v.relay)
}

// team returns how many lanes share a key.
func (v attender) team() int { return v.size / (2 * pieceWords) }

// lowest is the greatest of no scores. It is finite, so that differences of it are.
const lowest = -1e37

// softmax is attention to some keys: their greatest score, in base 2, and relative
// to that, the total of their weights and the weighted sums of a lane's columns.
type softmax struct {
	most, total ptx.Var[float32]
	sums        []ptx.Var[float32]
}

// raise makes a greater score the greatest.
func (s softmax) raise(most float) {
	shrink := ptx.FastExp2(s.most.Get().Sub(most))
	s.most.Set(most)
	s.total.Set(s.total.Get().Mul(shrink))
	for _, sum := range s.sums {
		sum.Set(sum.Get().Mul(shrink))
	}
}

// across folds x over the lanes whose numbers differ only in the bits from one power of two up to another.
func across(x float, from, to int, fold func(x, y float) float) float {
	for mask := from; mask < to; mask *= 2 {
		x = fold(x, ptx.ShuffleXor(x, x.Builder().Int(mask)))
	}
	return x
}

func (v attender) Define(k *ptx.Builder) {
	threads, group, p := 32*v.warps, v.queries/v.kv, pairs(v.typ)
	k.SetBlock(threads)
	k.SetMinBlocks(min(max(4096/v.keys/threads, 1), 4)) // leaves registers for the products on either side
	y, queries, keys, values, table, lengths := each.Output(k, v.typ), inWords(k), inWords(k), inWords(k), inWords(k), inWords(k)
	width, window := kernel.Int(k), kernel.Int(k)
	thread, head, token, pages := k.ThreadIdx().X, k.BlockIdx().X, k.BlockIdx().Y, ptx.DynamicShared[uint32](k)
	kvHead, sibling := split(head, group)
	team, piece := split(thread, v.team())

	end := index(lengths.At(token))
	for i := range k.Stride(thread, width, k.Int(threads)) {
		pages.Set(i, table.At(token.Mul(width).Add(i)))
	}
	k.Barrier()
	first := end.Sub(window).MaxC(0)
	locate := func(position ptx.Int) ptx.Int {
		page, place := split(position, PageSize)
		return v.at(index(pages.At(page)).MulC(PageSize).Add(place), kvHead).ShrC(1)
	}
	for position := range k.Stride(first.Add(thread.MulC(group)).Add(sibling), end, k.Int(threads*group)) {
		for at, col := locate(position), 0; col < v.size/2; col += lineWords / 2 {
			keys.Prefetch(at.AddC(col))
			values.Prefetch(at.AddC(col))
		}
	}
	v.relay.wait(k)
	v.relay.release(k)

	start, teams := token.MulC(v.queries).Add(head).MulC(v.size), threads/v.team()
	query := queries.Load(start.ShrC(1).Add(piece.MulC(pieceWords)), pieceWords)
	soft := softmax{ptx.NewVar(ptx.Const[float32](k, lowest)), zeros(k, 1)[0], zeros(k, 2*pieceWords)}
	for from := range k.Stride(first, end, k.Int(teams*v.keys)) {
		key, value, seen := make([][]word, v.keys), make([][]word, v.keys), make([]ptx.Bool, v.keys)
		for i := range key {
			position := from.Add(team).AddC(i * teams)
			at := locate(position.Min(end.SubC(1))).Add(piece.MulC(pieceWords))
			key[i], value[i], seen[i] = keys.Load(at, pieceWords), values.Load(at, pieceWords), position.Lt(end)
		}
		k.SubgroupBarrier() // keeps the assembler from putting off some of the loads
		v.accumulate(soft, p.unpack(query...), key, value, seen)
	}
	v.finish(soft, y, start)
}

// accumulate adds some keys, of which the lane has a piece each.
func (v attender) accumulate(soft softmax, query []float, keys, values [][]word, seen []ptx.Bool) {
	k, p := query[0].Builder(), pairs(v.typ)
	scores, most, zero := make([]float, len(keys)), soft.most.Get(), ptx.Const[float32](k, 0)
	for i, key := range keys {
		dot := zero
		for j, x := range p.unpack(key...) {
			dot = ptx.FMA(x, query[j], dot)
		}
		scores[i] = across(dot, 1, v.team(), float.Add).MulC(float32(math.Log2E / math.Sqrt(float64(v.size))))
		most = ptx.Select(seen[i], most.Max(scores[i]), most)
	}
	soft.raise(most)
	for i, value := range values {
		weight := ptx.Select(seen[i], ptx.FastExp2(scores[i].Sub(most)), zero)
		soft.total.Set(soft.total.Get().Add(weight))
		for j, x := range p.unpack(value...) {
			soft.sums[j].Set(ptx.FMA(x, weight, soft.sums[j].Get()))
		}
	}
}

// finish merges the teams of each warp, and then the warps.
func (v attender) finish(soft softmax, y each.Buffer, start ptx.Int) {
	k := start.Builder()
	thread, warp, lane := k.ThreadIdx().X, tile.Warp(k), k.ThreadIdx().X.AndC(31)
	headers, board := ptx.NewShared[float32](k, 2*v.warps), ptx.NewShared[float32](k, v.warps*v.size)
	soft.raise(across(soft.most.Get(), v.team(), 32, float.Max))
	total, sums := across(soft.total.Get(), v.team(), 32, float.Add), make([]float, len(soft.sums))
	for i, sum := range soft.sums {
		sums[i] = across(sum.Get(), v.team(), 32, float.Add)
	}
	k.If(lane.EqC(0), func() { headers.Store(warp.MulC(2), soft.most.Get(), total) })
	k.If(lane.LtC(v.team()), func() {
		at := warp.MulC(v.size).Add(lane.MulC(len(sums)))
		board.Store(at, sums[:4]...)
		board.Store(at.AddC(4), sums[4:]...)
	})
	k.Barrier()
	for col := range k.Stride(thread, k.Int(v.size), k.Int(32*v.warps)) {
		most, total, sum := ptx.Const[float32](k, lowest), ptx.Const[float32](k, 0), ptx.Const[float32](k, 0)
		parts := make([][]float, v.warps)
		for i := range parts {
			parts[i] = headers.Load(k.Int(2*i), 2)
			most = most.Max(parts[i][0])
		}
		for i, part := range parts {
			weight := ptx.FastExp2(part[0].Sub(most))
			total, sum = ptx.FMA(part[1], weight, total), ptx.FMA(board.At(col.AddC(i*v.size)), weight, sum)
		}
		store(y, start.Add(col), ptx.Select(total.EqC(0), total, sum.Mul(ptx.FastRecip(total))))
	}
}
