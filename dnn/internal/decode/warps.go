package decode

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

const (
	warpRows  = 16
	pieceSize = 8 // elements that one copy moves, and in a row of ldmatrix
)

// warped attends with mma.sync, whose rows are the queries of all the heads that share the keys.
//
// A block's warps take the tiles of keys in turn. Each has its own ring of copies and its own
// softmax, so none waits for another until the end.
type warped struct {
	typ           view.Type
	width         int // the size, rounded up
	warps, stages int
}

func (t tuning) warped(typ view.Type, size int) warped {
	v := warped{typ: typ, width: max(1<<bits.Len(uint(size-1)), 64), stages: t.stages}
	v.warps = t.stageBytes / (2 * 2 * v.tileSize())
	return v
}

func (v warped) tileSize() int { return tileKeys * v.width }

func (v warped) Name() string {
	return fmt.Sprintf("decode_mma_%v_%d_%dx%d", v.typ, v.width, v.warps, v.stages)
}

func (p *problem) passWarped(call kernel.Call) {
	for _, t := range [...]view.Tensor{p.q, p.Keys, p.Values} {
		launch.AddBuffer(call.Args, view.Typed[uint16](t.Data))
		passStrides(call, t)
	}
}

// halves is an operand, as bits.
type halves struct {
	ptx.In[uint16]
	strides []ptx.Int
}

// warpBlock is a warped kernel as it is built.
type warpBlock struct {
	warped
	q, keys, values halves
	shared          ptx.Shared[uint16] // [stages, warps, keys and values] tiles, and then the records
	warp, lane      ptx.Int
}

func (v warped) Define(k *ptx.Builder) {
	k.SetBlock(32 * v.warps)
	k.SetMinBlocks(1)
	f := declareFrame(k, v.typ)
	input := func() halves { return halves{ptx.Param[ptx.In[uint16]](k), kernel.Ints(k, 4)} }
	b := warpBlock{v, input(), input(), input(), ptx.NewShared[uint16](k, v.stages*v.warps*2*v.tileSize()), tile.Warp(k), k.ThreadIdx().X.AndC(31)}
	k.EndPrologue()
	f.jobs(warpRows, b.attend)
}

// softmax is a warp's records so far. A lane has parts of two rows, which are eight apart.
type softmax struct {
	most, totals, sums []ptx.Var[float32] // the totals are this lane's shares
}

func (b warpBlock) attend(j job) {
	k, step := j.k, b.warps*tileKeys
	start := j.first.Add(b.warp.MulC(tileKeys))
	lookUp := func(position ptx.Int) ptx.Int { return j.page(j.seq, position, position.Lt(j.end)) }
	tiles := func(stage ptx.Int) ptx.Int { return stage.MulC(b.warps).Add(b.warp).MulC(2 * b.tileSize()) }

	// The pages of the tiles in the ring, oldest first. Each is looked up a step before its copies start.
	pages := make([]ptx.Var[int], b.stages)
	for i := range pages {
		pages[i] = ptx.NewVar(lookUp(start.AddC(i * step)))
	}
	for i := range b.stages - 1 {
		b.copy(j, tiles(k.Int(i)), pages[i].Get(), start.AddC(i*step))
	}
	queries, seen := b.loadQueries(j)
	soft := softmax{kernel.Vars(k, 2, lowest), kernel.Vars(k, 2, 0), kernel.Vars(k, b.width/2, 0)}
	free := ptx.NewVar(k.Int(b.stages - 1))
	for position := range k.Stride(start, j.end, k.Int(step)) {
		next := lookUp(position.AddC(b.stages * step))
		b.copy(j, tiles(free.Get()), pages[b.stages-1].Get(), position.AddC((b.stages-1)*step))
		free.Set(ptx.Select(free.Get().EqC(b.stages-1), k.Int(0), free.Get().AddC(1)))
		k.WaitCopies(b.stages - 1)
		k.SubgroupBarrier()
		k.If(j.exists(pages[0].Get()), func() {
			at := tiles(free.Get())
			b.accumulate(soft, b.score(j, at, queries, position, seen), at.AddC(b.tileSize()))
		})
		k.SubgroupBarrier()
		for i, page := range pages[1:] {
			pages[i].Set(page.Get())
		}
		pages[b.stages-1].Set(next)
	}
	k.WaitCopies(0)
	k.Barrier()
	b.finish(j, soft)
}

// loadQueries returns the left factors for each 16 columns, and the positions that the lane's rows see.
func (b warpBlock) loadQueries(j job) (factors [][4]kernel.Word, seen [2][2]ptx.Int) {
	factors = make([][4]kernel.Word, b.width/16)
	for line := range seen {
		head, query := j.row(b.lane.ShrC(2).AddC(8 * line))
		seen[line] = j.seen(query)
		start := kernel.Offset([]ptx.Int{j.seq, head, query}, b.q.strides).Add(b.lane.AndC(3).MulC(2))
		for piece := range b.width / pieceSize {
			word := ptx.NewVar(ptx.Const[uint32](j.k, 0))
			j.k.If(j.size.GtC(piece*pieceSize), func() { word.Set(ptx.Pack(b.q.Load(start.AddC(piece*pieceSize), 2)...).Bits) })
			factors[piece/2][piece%2*2+line] = word.Get()
		}
	}
	return factors, seen
}

// place returns where a piece of a key or a value is in its tile. The swizzle spreads eight rows over all the banks.
func (b warpBlock) place(row, piece ptx.Int) ptx.Int {
	return row.MulC(b.width).Add(piece.Xor(row.AndC(7)).MulC(pieceSize))
}

// copy starts to fill a tile of keys and one of values, as one group. Slots that no query sees become zeros.
func (b warpBlock) copy(j job, to, page, position ptx.Int) {
	k, pieces := j.k, b.width/pieceSize
	k.If(j.exists(page), func() {
		firstRow, piece := b.lane.ShrC(bits.Len(uint(pieces-1))), b.lane.AndC(pieces-1)
		limits := [2]ptx.Int{j.from.Sub(position), ptx.Select(piece.MulC(pieceSize).Lt(j.size), j.end.Sub(position), k.Int(0))}
		for i, x := range []halves{b.keys, b.values} {
			start := kernel.Offset([]ptx.Int{page, j.kvHead, j.slot(position)}, x.strides).Add(piece.MulC(pieceSize))
			for down := 0; down < tileKeys; down += 32 / pieces {
				row := firstRow.AddC(down)
				valid := ptx.Select(within(row, limits), k.Int(pieceSize), k.Int(0))
				ptx.CopyAsync(b.shared, to.Add(b.place(row, piece)).AddC(i*b.tileSize()), x.In, start.Add(row.Mul(x.strides[2])), pieceSize, valid)
			}
		}
	})
	k.CommitCopies()
}

// square returns the i-th 16 columns of a tile, as right factors. Each is of eight keys or, if transposed, of eight columns.
func (b warpBlock) square(at ptx.Int, i int, transpose bool) [2][2]kernel.Word {
	row, piece := b.lane.AndC(15), b.lane.ShrC(4)
	// A swizzle moves a piece only among eight, so the rest of the offset is a constant.
	m := ptx.LoadMatrices(b.shared, at.Add(b.place(row, piece.AddC(i%4*2))).AddC(i/4*8*pieceSize), 4, transpose)
	if transpose {
		return [2][2]kernel.Word{{m[0].Bits, m[1].Bits}, {m[2].Bits, m[3].Bits}}
	}
	return [2][2]kernel.Word{{m[0].Bits, m[2].Bits}, {m[1].Bits, m[3].Bits}}
}

// line returns which of a lane's two rows holds the i-th of its sums.
func line(i int) int { return i / 2 % 2 }

// score returns the lane's scores for a tile of keys, in base 2.
func (b warpBlock) score(j job, at ptx.Int, queries [][4]kernel.Word, position ptx.Int, seen [2][2]ptx.Int) []kernel.Float {
	dots := kernel.Vars(j.k, 8, 0)
	for i, q := range queries {
		for half, keys := range b.square(at, i, false) {
			kernel.MulAdd(b.typ, dots[4*half:], q, keys)
		}
	}
	scores, first := read(dots), position.Add(b.lane.AndC(3).MulC(2))
	for i, dot := range scores {
		scores[i] = ptx.Select(within(first.AddC(i/4*8+i%2), seen[line(i)]), dot.Mul(j.scale), ptx.Const[float32](j.k, lowest))
	}
	return scores
}

// acrossRow folds x over the four lanes that share a row.
func acrossRow(x kernel.Float, fold func(x, y kernel.Float) kernel.Float) kernel.Float {
	for _, mask := range []int{1, 2} {
		x = fold(x, ptx.ShuffleXor(x, x.Builder().Int(mask)))
	}
	return x
}

// accumulate adds a tile of values, given its scores.
func (b warpBlock) accumulate(soft softmax, scores []kernel.Float, at ptx.Int) {
	k, before, most := at.Builder(), read(soft.most), read(soft.most)
	for i, score := range scores {
		most[line(i)] = most[line(i)].Max(score)
	}
	k.If(ptx.SubgroupAny(most[0].Gt(before[0]).Or(most[1].Gt(before[1]))), func() {
		var shrink [2]kernel.Float
		for i, total := range soft.totals {
			soft.most[i].Set(acrossRow(most[i], kernel.Float.Max))
			shrink[i] = ptx.FastExp2(before[i].Sub(soft.most[i].Get()))
			total.Set(total.Get().Mul(shrink[i]))
		}
		for i, sum := range soft.sums {
			sum.Set(sum.Get().Mul(shrink[line(i)]))
		}
	})
	var weights [4]kernel.Word
	for i := range weights {
		most, total := soft.most[i%2].Get(), soft.totals[i%2]
		x, y := weigh(scores[2*i], most), weigh(scores[2*i+1], most)
		total.Set(total.Get().Add(x.Add(y)))
		weights[i] = kernel.Pair(b.typ, x, y)
	}
	for i := range b.width / 16 {
		for half, values := range b.square(at, i, true) {
			kernel.MulAdd(b.typ, soft.sums[8*i+4*half:], weights, values)
		}
	}
}

// finish lays the warps' records over the rings, and merges them.
func (b warpBlock) finish(j job, soft softmax) {
	k, pitch, right := j.k, b.width+header, b.lane.AndC(3).MulC(2)
	split := func(x kernel.Float) []ptx.Val[uint16] {
		return ptx.Packed[uint16]{Bits: ptx.Bitcast[uint32](x)}.Unpack()
	}
	store := func(at ptx.Int, x, y kernel.Float) { b.shared.Store(at.MulC(2), append(split(x), split(y)...)...) }
	load := func(at ptx.Int) kernel.Float {
		return ptx.Bitcast[float32](ptx.Pack(b.shared.Load(at.MulC(2), 2)...).Bits)
	}
	for i, share := range soft.totals {
		row, total := b.lane.ShrC(2).AddC(8*i), acrossRow(share.Get(), kernel.Float.Add)
		at := row.MulC(b.warps).Add(b.warp).MulC(pitch)
		k.If(row.Lt(j.rows), func() {
			k.If(right.EqC(0), func() { store(at, soft.most[i].Get(), total) })
			for n := range b.width / 8 {
				store(at.Add(right).AddC(header+8*n), soft.sums[4*n+2*i].Get(), soft.sums[4*n+2*i+1].Get())
			}
		})
	}
	j.finish(k.Int(b.warps), k.Int(pitch), b.warps, load)
}
