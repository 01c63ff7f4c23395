package attention

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// warpStages is how many tiles of each streamed operand a backward kernel holds.
const warpStages = 2

// warpsBackward gives each side a launch of its own. That computes the scores twice,
// but no two blocks add to one element, so results repeat.
func warpsBackward(s *driver.Stream, p Problem) error {
	pairs, err := p.statistics(s)
	if err != nil {
		return err
	}
	defer pairs.Data.Close()
	if !p.DQ.Absent() {
		err = p.runWarped(s, queryGradient, p.DOut, pairs, p.DQ)
	}
	switch {
	case err != nil || p.DK.Absent():
		return err
	case !p.keysAtOnce():
		return cmp.Or(p.runWarped(s, keyGradient, p.DOut, pairs, p.DK), p.runWarped(s, valueGradient, p.DOut, pairs, p.DV))
	}
	return p.runWarped(s, keyAndValueGradients, p.DOut, pairs, p.DK, p.DV)
}

// keysAtOnce reports whether a warp's registers hold its rows of both dk and dv.
func (p *Problem) keysAtOnce() bool { return warpWidth(p.Size)+warpWidth(p.ValueSize) <= 256 }

// defineWarpBackward serves both sides, which mirror each other. Each side has two operands:
// q or k for the scores, and dout or v for the probabilities' gradients, called slopes here.
// The keys' side works on the transposes of both.
func defineWarpBackward[T tile.Half](b *warpBlock, q, key, value warpInput[T]) {
	k, zero, of := b.k, b.k.Int(0), b.result.side()
	sides := [...][2]warpInput[T]{querySide: {q, newWarpInput[T](b, b.ValueSize, value.width)}, keySide: {key, value}}
	own, other, stats := sides[of], sides[1-of], newWarpStatistics(b)
	var stores [2]func(*tile.Accumulator[float32], kernel.Float, sequence, ptx.Int, ptx.Int)
	var kept [2]tile.Shared[T]
	var streamed [2]tile.Ring[T]
	wanted := [2]bool{b.result != valueGradient, b.result >= valueGradient}
	factors := 1 + bit(wanted[0]) // dv needs no slopes
	for i := range 2 {
		if wanted[i] {
			stores[i] = warpOutput[T](k, own[i].size)
		}
		if i < factors {
			kept[i] = own[i].ring(1, b.rows()).At(zero)
		}
		streamed[i] = other[i].ring(warpStages, b.cols)
	}
	warp := tile.Warp(k)
	k.EndPrologue()

	for n := range kit.Blocks(k, b.places) {
		seq, head, first := b.Place(of, n, b.rows())
		if of == keySide {
			seq = seq.T()
		}
		seen, row := seq.Blocks(first, b.rows(), b.cols), first.Add(warp.MulC(b.warpRows))
		route := b.route(seen, head)
		k.If(route.steps.GtC(0), func() { // these join the first step's group
			for i, x := range own[:factors] {
				x.copy(kept[i], seq, head, first)
			}
		})
		var sums [2]*tile.Accumulator[float32]
		for i := range sums {
			if wanted[i] {
				sums[i] = b.sums(own[i].width)
			}
		}
		pairOf, loading, computing := stats.reader(seq, head, row), route.start(), route.start()
		tile.Multistage(k, warpStages, route.steps, func(slot, _ ptx.Int) {
			otherHead, block := loading()
			for i, x := range other {
				x.copy(streamed[i].At(slot), seq.T(), otherHead, block.MulC(b.cols))
			}
			stats.copy(slot, seq.T(), otherHead, block.MulC(b.cols))
		}, func(slot ptx.Int) {
			otherHead, block := computing()
			product := func(i int) *tile.Accumulator[float32] {
				c := b.sums(b.cols)
				tile.MulAdd(c, kept[i].Rows(warp, b.warpRows), streamed[i].At(slot).T())
				return c
			}
			scores := product(0)
			scale := b.mask(scores, seq, [...]ptx.Int{head, otherHead}[of], row, block.MulC(b.cols), seen.Whole(block))
			pairs := pairOf(scores, slot)
			weights := make([]kernel.Float, len(pairs))
			for i, score := range scores.Vars() {
				weights[i] = b.Probability(ptx.FMA(score.Get(), scale, pairs[i][0].Neg()))
			}
			if wanted[1] {
				tile.MulAddValues(sums[1], weights, streamed[1].At(slot))
			}
			if wanted[0] {
				for i, slope := range product(1).Vars() {
					weights[i] = weights[i].Mul(slope.Get().Sub(pairs[i][1]))
				}
				tile.MulAddValues(sums[0], weights, streamed[0].At(slot))
			}
		})
		for i, by := range []kernel.Float{b.Scale, ptx.Const[float32](k, 1)} {
			if wanted[i] {
				stores[i](sums[i], by, seq, head, row)
			}
		}
	}
}

// warpRoute is the other side's tiles that a block visits: the blocks that it sees, of each head that meets its own.
type warpRoute struct {
	seen             blocks
	firstHead, steps ptx.Int
	oneHead          bool
}

func (b *warpBlock) route(seen blocks, head ptx.Int) warpRoute {
	count := seen.End.Sub(seen.First)
	if b.result.side() == querySide {
		return warpRoute{seen, head.Div(b.Group), count, true}
	}
	return warpRoute{seen, head.Mul(b.Group), count.Mul(b.Group), false}
}

// start returns a cursor, which gives the next tile each time that the device passes a call of it.
func (r warpRoute) start() func() (head, block ptx.Int) {
	head, block := ptx.NewVar(r.firstHead), ptx.NewVar(r.seen.First)
	return func() (ptx.Int, ptx.Int) {
		thisHead, thisBlock := head.Get(), block.Get()
		block.Set(thisBlock.AddC(1))
		if !r.oneHead {
			wraps := block.Get().Eq(r.seen.End)
			head.Set(ptx.Select(wraps, thisHead.AddC(1), thisHead))
			block.Set(ptx.Select(wraps, r.seen.First, block.Get()))
		}
		return thisHead, thisBlock
	}
}

// warpStatistics is the pairs from [Problem.statistics]. On the queries' side a lane
// keeps those of its rows. On the keys' side they stream through shared memory.
type warpStatistics struct {
	*warpBlock
	pairs   ptx.In[float32]
	strides []ptx.Int
	staged  ptx.Shared[float32]
}

func newWarpStatistics(b *warpBlock) warpStatistics {
	s := warpStatistics{warpBlock: b, pairs: ptx.Param[ptx.In[float32]](b.k), strides: kernel.Ints(b.k, 3)}
	if b.result.side() == keySide {
		s.staged = ptx.NewShared[float32](b.k, warpStages*2*b.cols)
	}
	return s
}

// copy starts to fill a slot with those of the queries from first on, if they stream.
func (s warpStatistics) copy(slot ptx.Int, seq sequence, head, first ptx.Int) {
	if s.result.side() == querySide {
		return
	}
	k, thread := s.k, s.k.ThreadIdx().X
	k.If(thread.LtC(s.cols), func() {
		query := first.Add(thread)
		valid := ptx.Select(query.Lt(seq.Queries), k.Int(2), k.Int(0))
		ptx.CopyAsync(s.staged, slot.MulC(s.cols).Add(thread).MulC(2), s.pairs, seq.Offset(s.strides, head, query), 2, valid)
	})
}

// reader returns what gives the pair for each of a lane's scores, for a warp whose rows start at first.
func (s warpStatistics) reader(own sequence, head, first ptx.Int) func(*tile.Accumulator[float32], ptx.Int) [][]kernel.Float {
	var lines [][]kernel.Float
	for line := 0; line < s.warpRows && s.result.side() == querySide; line += 8 {
		query := first.Add(s.k.Lane().DivC(4)).AddC(line).Min(own.Queries.SubC(1)).Max(own.QueryStart.Neg())
		lines = append(lines, s.pairs.Load(own.Offset(s.strides, head, query), 2))
	}
	return func(scores *tile.Accumulator[float32], slot ptx.Int) (pairs [][]kernel.Float) {
		_, corner := scores.Corner()
		var cols [][]kernel.Float // of two neighbouring columns in each eight
		for col := 0; col < s.cols && lines == nil; col += 8 {
			cols = append(cols, s.staged.Load(slot.MulC(s.cols).Add(corner).AddC(col).MulC(2), 4))
		}
		for i := range scores.Vars() {
			if down, right := scores.Offset(i); lines != nil {
				pairs = append(pairs, lines[down/8])
			} else {
				pairs = append(pairs, cols[right/8][right%2*2:])
			}
		}
		return pairs
	}
}
