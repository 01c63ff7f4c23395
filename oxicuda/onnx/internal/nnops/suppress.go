package nnops

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	op.Register(op.Spec{Name: "NonMaxSuppression", MinIn: 2, MaxIn: 5, Attrs: "center_point_box", Plan: nonMaxSuppression})
}

// suppression is a NonMaxSuppression node.
type suppression struct{ centred bool }

func nonMaxSuppression(n *op.Node) {
	boxes, scores := n.In[0], n.In[1]
	requireLayered(boxes)
	requireLayered(scores)
	requireRank("the scores", scores, 3, 3)
	requireShape("the boxes", boxes, scores.Shape[0], scores.Shape[2], 4)
	if scores.Len() > math.MaxInt32/4 {
		op.Fail(nd.Limit("the scores %v are too many", scores))
	}
	for _, v := range n.In[2:] {
		op.Require(v == nil || v.Len() == 1, "%v should be one number", v)
	}
	most, c := min(n.In[2].Int(0), scores.Shape[2]), suppression{n.Bool("center_point_box", false)}
	n.Dynamic = func(s *driver.Stream, in []nd.Array) ([]nd.Array, error) {
		var own nd.Temporaries
		defer own.Close()
		if most <= 0 || scores.Len() == 0 {
			none, err := nd.New(s, nd.Int64, 0, 3)
			return []nd.Array{none}, err
		}
		kept, err := c.keep(s, &own, most, in)
		if err != nil {
			return nil, err
		}
		list, err := listKept(s, &own, kept)
		return []nd.Array{list}, err
	}
}

// keep returns [batch, classes, most]: one more than the index of each box that is kept, and then zeros.
func (c suppression) keep(s *driver.Stream, own *nd.Temporaries, most int, in []nd.Array) (nd.Array, error) {
	boxes, scores, overlap, least := in[0], in[1], in[3], in[4]
	batch, classes, count := scores.Shape[0], scores.Shape[1], scores.Shape[2]
	kept, err1 := own.Keep(nd.Zeros(s, nd.Int32, batch, classes, most))
	sorted, err2 := own.New(s, scores.Type, scores.Shape...)
	order, err3 := own.New(s, nd.Int32, scores.Shape...)
	corners, err4 := own.New(s, nd.Float32, batch, count, 2, 2)
	limit, err5 := own.Keep(nd.Zeros(s, nd.Float32))
	if err := cmp.Or(err1, err2, err3, err4, err5); err != nil {
		return nd.Array{}, err
	}
	ends := []each.Expr{each.X.Min(each.Y), each.X.Max(each.Y)}
	if c.centred {
		ends = []each.Expr{each.X.Sub(each.Y.DivC(2)), each.X.Add(each.Y.DivC(2))}
	}
	err := each.RunAll(s, []nd.Array{corners.Pick(2, 0), corners.Pick(2, 1)}, ends, nil, boxes.Slice(2, 0, 2, 1), boxes.Slice(2, 2, 4, 1))
	if err == nil {
		err = move.Sort(s, sorted, order, scores, 2, true)
	}
	if err == nil && !least.Absent() {
		least, _ = least.Reshape() // it is one number
		err = each.Run(s, order, each.Where(each.X.Gt(each.Y), each.Z, each.Const(-1)), sorted, least, order)
	}
	if err == nil && !overlap.Absent() {
		overlap, _ = overlap.Reshape()
		err = each.Copy(s, limit, overlap)
	}
	if err != nil {
		return nd.Array{}, err
	}
	call := kernel.NewCall()
	for _, a := range []nd.Array{kept, order, corners, limit} {
		each.Pass(call, a)
	}
	call.AddInts(batch*classes, classes, count, most)
	return kept, call.Run(s, suppressor{}, kit.Grid(s, batch*classes))
}

// listKept waits, and returns a new array with the item, class and index of each box that is kept.
func listKept(s *driver.Stream, own *nd.Temporaries, kept nd.Array) (nd.Array, error) {
	places, err := own.Keep(move.Nonzero(s, kept, nd.Int32))
	if err != nil {
		return nd.Array{}, err
	}
	places = places.Swap(0, 1)
	selection, err1 := move.Tuples(kept.Shape, places, 0)
	indices, err2 := own.New(s, nd.Int32, places.Shape[0])
	if err = cmp.Or(err1, err2); err == nil {
		err = move.Gather(s, indices, kept, selection)
	}
	if err == nil {
		err = each.Run(s, places.Pick(1, 2), each.X.SubC(1), indices)
	}
	if err != nil {
		return nd.Array{}, err
	}
	list, _, err := each.PackAs(s, places, nd.Int64, nd.RowMajor(2)) // the type differs, so it is a copy
	return list, err
}

// suppressor is the kernel that keeps each box, in order of score, unless it overlaps one that was kept.
// A block takes a class, and a box for each thread at a time. Each thread tests its box against those kept
// in earlier rounds, and notes which earlier boxes of this round it overlaps. One thread then settles the round.
type suppressor struct{}

const (
	roundSize  = 128
	roundWords = roundSize / 32
)

func (suppressor) Name() string { return "suppress" }

// overlaps is whether two boxes, each a least and a greatest corner, share more of their union than input 8.
var overlaps = func() each.Expr {
	side := func(box, dim int) each.Expr { return each.In(box + 2 + dim).Sub(each.In(box + dim)) }
	shared := func(dim int) each.Expr {
		return each.In(2 + dim).Min(each.In(6 + dim)).Sub(each.In(dim).Max(each.In(4 + dim))).MaxC(0)
	}
	both := shared(0).Mul(shared(1))
	union := side(0, 0).Mul(side(0, 1)).Add(side(4, 0).Mul(side(4, 1))).Sub(both)
	return both.GtC(0).And(both.Div(union).Gt(each.In(8)))
}()

func (suppressor) Define(k *ptx.Builder) {
	k.SetBlock(roundSize)
	kept, order, corners, limit := each.Output(k, nd.Int32), each.Input(k, nd.Int32), each.Input(k, nd.Float32), each.Input(k, nd.Float32)
	lists, classes, count, most := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	standing, rivals, total := each.Shared(k, nd.Int32, roundSize), each.Shared(k, nd.Uint32, roundSize*roundWords), each.Shared(k, nd.Int32, 1)
	me, first, none := k.ThreadIdx().X, k.Int(0), each.Integer(k, nd.Uint32, 0)
	addBit := each.X.Or(each.Y.Cast(nd.Uint32).Shl(each.Z.Cast(nd.Uint32)))
	for list := range kit.Blocks(k, lists) {
		box := func(i ptx.Int) []each.Value { return corners.Load(list.Div(classes).Mul(count).Add(i).MulC(4), 4) }
		hits := func(mine []each.Value, other ptx.Int) each.Value {
			return overlaps.Of(slices.Concat(mine, box(other), []each.Value{limit.At(first)})...)
		}
		found := each.NewVar(each.Integer(k, nd.Int32, 0))
		for from := range k.Stride(first, count, k.Int(roundSize)) {
			index, before := each.NewVar(each.Integer(k, nd.Int32, -1)), found.Get().Int()
			k.If(from.Add(me).Lt(count).And(before.Lt(most)), func() { index.Set(order.At(list.Mul(count).Add(from).Add(me))) })
			k.If(index.Get().Int().GeC(0), func() {
				mine := box(index.Get().Int())
				for j := range k.Range(before) {
					k.If(hits(mine, kept.At(list.Mul(most).Add(j)).Int().SubC(1)).Bool(), func() {
						index.Set(each.Integer(k, nd.Int32, -1))
						k.Break()
					})
				}
			})
			standing.Set(me, index.Get())
			k.Barrier()
			k.If(index.Get().Int().GeC(0), func() {
				mine := box(index.Get().Int())
				for word := range k.Range(k.Int(roundWords)) {
					bits := each.NewVar(none)
					for bit := range k.Range(me.Sub(word.MulC(32)).Min(k.Int(32))) {
						other := standing.At(word.MulC(32).Add(bit)).Int()
						k.If(other.GeC(0), func() { bits.Set(addBit.Of(bits.Get(), hits(mine, other), each.FromInt(nd.Int32, bit))) })
					}
					rivals.Set(me.MulC(roundWords).Add(word), bits.Get())
				}
			})
			k.Barrier()
			k.If(me.EqC(0), func() {
				var won []each.Var
				for word := range roundWords {
					won = append(won, each.NewVar(none))
					for bit := range k.Range(k.Int(32)) {
						at := bit.AddC(32 * word)
						candidate := standing.At(at).Int()
						k.If(candidate.GeC(0).And(found.Get().Int().Lt(most)), func() {
							lost := none
							for w, bits := range won {
								lost = each.X.Or(each.Y.And(each.Z)).Of(lost, bits.Get(), rivals.At(at.MulC(roundWords).AddC(w)))
							}
							k.If(lost.Bool().Not(), func() {
								kept.Set(list.Mul(most).Add(found.Get().Int()), each.FromInt(nd.Int32, candidate.AddC(1)))
								found.Set(each.X.AddC(1).Of(found.Get()))
								won[word].Set(addBit.Of(won[word].Get(), each.Integer(k, nd.Uint32, 1), each.FromInt(nd.Int32, bit)))
							})
						})
					}
				}
				total.Set(first, found.Get())
			})
			k.Barrier()
			found.Set(total.At(first))
		}
	}
}
