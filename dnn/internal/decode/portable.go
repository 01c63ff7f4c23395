package decode

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	portableRows = 4
	laneCols     = 4 // of the output, that a thread sums
	leastTeam    = 8
)

// portable attends on any device, in float32.
//
// A block's threads form teams that are just wide enough for a row of the output. In each
// step every thread scores one key, and then each team sums the values of its own keys.
type portable struct {
	typ    view.Type
	vector int // elements in a load from the cache: 1 or laneCols
}

// passPortable adds the kernel's own arguments, and returns it.
func (p *problem) passPortable(call kernel.Call) portable {
	passStrided(call, p.q, p.Keys, p.Values)
	call.AddInts(max(1<<bits.Len(uint(p.q.Shape[3]-1)/laneCols), leastTeam))
	if vectors(laneCols, p.Keys, p.Values) {
		return portable{p.q.Data.Type, laneCols}
	}
	return portable{p.q.Data.Type, 1}
}

func (v portable) Name() string { return fmt.Sprintf("decode_%v_v%d", v.typ, v.vector) }

// portableBlock is a portable kernel as it is built.
type portableBlock struct {
	portable
	q, keys, values  strided
	teamSize         ptx.Int
	queries, weights ptx.Shared[float32] // [size, rows] and [threads, rows]
	records          ptx.Shared[float32] // and before those, the scores
	pages            ptx.Shared[int32]   // of each thread's key, or -1
}

func (v portable) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	f := declareFrame(k, v.typ)
	input := func() strided { return declareStrided(k, kernel.In(k, v.typ)) }
	b := portableBlock{
		v, input(), input(), input(), kernel.Int(k),
		ptx.NewShared[float32](k, maxSize*portableRows), ptx.NewShared[float32](k, threads*portableRows),
		ptx.NewShared[float32](k, portableRows*(threads*laneCols+threads/leastTeam*header)), ptx.NewShared[int32](k, threads),
	}
	k.EndPrologue()
	f.jobs(portableRows, b.attend)
}

func (b portableBlock) attend(j job) {
	k, thread := j.k, j.k.ThreadIdx().X
	var seen [portableRows][2]ptx.Int
	for row := range seen {
		head, query := j.row(k.Int(row))
		seen[row] = j.seen(query)
		for col := range k.Stride(thread, j.size, k.Int(threads)) {
			b.queries.Set(col.MulC(portableRows).AddC(row), b.q.At(b.q.offset(j.seq, head, query, col)))
		}
	}
	lane := thread.And(b.teamSize.SubC(1))
	leader, col := thread.Sub(lane), lane.MulC(laneCols)
	most, totals, sums := kernel.Vars(k, portableRows, lowest), kernel.Vars(k, portableRows, 0), kernel.Vars(k, portableRows*laneCols, 0)
	k.Barrier()

	for first := range k.Stride(j.first, j.end, k.Int(threads)) {
		position := first.Add(thread)
		page := j.page(j.seq, position, within(position, [2]ptx.Int{j.from, j.end}))
		scores := b.score(j, page, position)
		for row := range scores {
			scores[row] = ptx.Select(j.exists(page).And(within(position, seen[row])), scores[row], ptx.Const[float32](k, lowest))
		}
		b.records.Store(thread.MulC(portableRows), scores...)
		k.Barrier()

		before := read(most)
		for key := range k.Stride(leader, leader.Add(b.teamSize), k.Int(1)) {
			for row, score := range b.records.Load(key.MulC(portableRows), portableRows) {
				most[row].Set(most[row].Get().Max(score))
			}
		}
		for row, score := range scores {
			scores[row] = weigh(score, most[row].Get())
			shrink := ptx.FastExp2(before[row].Sub(most[row].Get()))
			for _, sum := range append([]ptx.Var[float32]{totals[row]}, sums[row*laneCols:][:laneCols]...) {
				sum.Set(sum.Get().Mul(shrink))
			}
		}
		b.weights.Store(thread.MulC(portableRows), scores...)
		b.pages.Set(thread, ptx.Convert[int32](page))
		k.Barrier()
		b.accumulate(j, first, leader, col, totals, sums)
	}

	teams, pitch := k.Int(threads).Div(b.teamSize), b.teamSize.MulC(laneCols).AddC(header)
	for row := range portableRows {
		at := teams.MulC(row).Add(thread.Div(b.teamSize)).Mul(pitch)
		for i, sum := range sums[row*laneCols:][:laneCols] {
			b.records.Set(at.Add(col).AddC(header+i), sum.Get())
		}
		k.If(lane.EqC(0), func() {
			b.records.Set(at, most[row].Get())
			b.records.Set(at.AddC(1), totals[row].Get())
		})
	}
	j.finish(teams, pitch, 2, b.records.At)
}

// score returns a key's with each row, in base 2.
func (b portableBlock) score(j job, page, position ptx.Int) []kernel.Float {
	k, dots := j.k, kernel.Vars(j.k, portableRows, 0)
	start := b.keys.offset(page.MaxC(0).Min(j.pages), j.kvHead, j.slot(position))
	for col := range k.Stride(k.Int(0), ptx.Select(j.exists(page), j.size, k.Int(0)), k.Int(b.vector)) {
		for i, x := range b.keys.Load(start.Add(col.Mul(b.keys.strides[3])), b.vector) {
			for row, y := range b.queries.Load(col.AddC(i).MulC(portableRows), portableRows) {
				dots[row].Set(ptx.FMA(x, y, dots[row].Get()))
			}
		}
	}
	scores := read(dots)
	for row := range scores {
		scores[row] = scores[row].Mul(j.scale)
	}
	return scores
}

// accumulate adds the weights of a team's keys to the totals, and their values from a column on to the sums.
func (b portableBlock) accumulate(j job, first, leader, col ptx.Int, totals, sums []ptx.Var[float32]) {
	const unroll = 4
	k := j.k
	for keys := range k.Stride(leader, leader.Add(b.teamSize).Min(j.end.Sub(first)), k.Int(unroll)) {
		values := kernel.Vars(k, unroll*laneCols, 0)
		for n := range unroll {
			page := ptx.Convert[int](b.pages.At(keys.AddC(n)))
			k.If(j.exists(page), func() {
				for i := 0; i < laneCols; i += b.vector {
					at := b.values.offset(page, j.kvHead, j.slot(first.Add(keys).AddC(n)), col.AddC(i).Min(j.size.SubC(b.vector)))
					for e, x := range b.values.Load(at, b.vector) {
						values[n*laneCols+i+e].Set(x)
					}
				}
			})
		}
		for n := range unroll {
			for row, weight := range b.weights.Load(keys.AddC(n).MulC(portableRows), portableRows) {
				totals[row].Set(totals[row].Get().Add(weight))
				for i, sum := range sums[row*laneCols:][:laneCols] {
					sum.Set(ptx.FMA(weight, values[n*laneCols+i].Get(), sum.Get()))
				}
			}
		}
	}
}

// weigh returns the weight of a score, which is lowest if its key is hidden.
func weigh(score, most kernel.Float) kernel.Float {
	return ptx.Select(score.EqC(lowest), ptx.Const[float32](score.Builder(), 0), ptx.FastExp2(score.Sub(most)))
}

func read(vars []ptx.Var[float32]) []kernel.Float {
	values := make([]kernel.Float, len(vars))
	for i, v := range vars {
		values[i] = v.Get()
	}
	return values
}
