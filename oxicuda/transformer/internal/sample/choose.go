package sample

import (
	"github.com/oxicuda-go/oxicuda/primitives/block"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// choose picks a row's token from its notes.
type choose struct {
	features ptx.Feature
	threads  int
}

func (choose) Name() string { return "sample_choose" }

func (v choose) Define(k *ptx.Builder) {
	rows, scores, notes := ptx.Param[ptx.In[int32]](k), ptx.Param[ptx.In[float32]](k), ptx.Param[ptx.In[float32]](k)
	histories, results, vocabulary := ptx.Param[ptx.InOut[int32]](k), ptx.Param[ptx.InOut[int32]](k), ptx.Param[ptx.Int](k)
	c := chooser{k: k, block: block.New(k, v.threads, v.features), threads: k.Int(v.threads), scores: scores, notes: notes}
	k.EndPrologue()
	c.row = readRow(k, rows, k.BlockIdx().X, vocabulary)

	contest := newRace(k)
	c.eachTile(func(note []float) { contest.enter(note[tileKey], ptx.Convert[int32](note[tileWinner])) })
	key, first := contest.winner(c.block)
	token, finite := ptx.NewVar(first), key.Abs().LtC(highest) // noise is too small to move either bound
	k.If(finite.And(c.truncated), func() { c.truncate(token) })
	k.If(k.ThreadIdx().X.EqC(0), func() {
		choice := ptx.Select(finite, token.Get(), ptx.Const[int32](k, -1))
		histories.Set(c.history.Add(c.position), choice)
		results.Set(c.result, choice)
	})
}

// chooser builds the kernel. Every value that its methods return is the same in all threads.
type chooser struct {
	row

	k             *ptx.Builder
	block         *block.Block
	threads       ptx.Int
	scores, notes ptx.In[float32]
	best          float // the row's best score, whose weight is one
}

func (c *chooser) eachTile(visit func(note []float)) {
	for tile := range c.k.Stride(c.k.ThreadIdx().X, c.tiles, c.threads) {
		visit(c.notes.Load(c.tileAt(tile), tileNotes))
	}
}

func (c *chooser) number(x float32) ptx.Var[float32] { return ptx.NewVar(ptx.Const(c.k, x)) }

// truncate replaces a token, until top-k and top-p keep it, by the winner among those that
// score better. Each round leaves half of the probability, on average, and most tokens need one.
func (c *chooser) truncate(token ptx.Var[int32]) {
	k, top, sum := c.k, c.number(absent), c.number(0)
	c.eachTile(func(note []float) { top.Set(top.Get().Max(note[tileBest])) })
	c.best = block.Reduce(c.block, top.Get(), float.Max)
	c.eachTile(func(note []float) { sum.Set(ptx.FMA(note[tileMass], c.weight(note[tileBest], c.best), sum.Get())) })
	total := block.Reduce(c.block, sum.Get(), float.Add)

	kept := c.newKept(total)
	for range k.While(func() ptx.Bool { return ptx.Const(k, true) }) {
		contest := newRace(k)
		count, mass := c.above(c.scores.At(c.logitAt(ptx.Convert[int](token.Get()))), token.Get(), &contest)
		k.If(count.EqC(0), k.Break)
		k.If(count.Lt(c.topK), func() {
			k.If(c.topP.GeC(1), k.Break)
			k.If(c.exceeds(kept, mass), k.Break)
		})
		_, next := contest.winner(c.block)
		token.Set(next)
	}
}

// above counts and weighs the tokens that are ahead of one, and enters them in a race unless that is nil.
// It reads only the groups that have any.
func (c *chooser) above(score float, token word, contest *race) (count word, mass float) {
	k, n, sum := c.k, ptx.NewVar(ptx.Const[int32](c.k, 0)), c.number(0)
	for group := range k.Stride(k.ThreadIdx().X, c.tiles.MulC(tileThreads), c.threads) {
		k.If(c.notes.At(c.groupAt(group)).Ge(score), func() {
			for _, t := range tokensOf(group) {
				x, id := c.scores.At(c.logitAt(t)), ptx.Convert[int32](t)
				counts := t.Lt(c.vocabulary).And(ahead(x, id, score, token))
				n.Set(ptx.Select(counts, n.Get().AddC(1), n.Get()))
				sum.Set(ptx.Select(counts, sum.Get().Add(c.weight(x, c.best)), sum.Get()))
				if contest != nil {
					contest.enter(ptx.Select(counts, c.notes.At(c.keyAt(t)), ptx.Const[float32](k, absent)), id)
				}
			}
		})
	}
	return block.Reduce(c.block, n.Get(), word.Add), block.Reduce(c.block, sum.Get(), float.Add)
}

// kept brackets the weight of the tokens that top-k keeps, which top-p takes its share of.
// The least of them has a weight from 2^low to 2^high. Above that are tokens that weigh mass, and rest are left.
type kept struct{ low, high, mass, rest ptx.Var[float32] }

const (
	faintest = -48     // the logarithm of a weight that no sum notices, however many have it
	stride   = 4       // the furthest that the bracket's top falls at once, as a lower score takes more reading
	finest   = 0x1p-16 // a bracket that is narrowed no further
)

func (c *chooser) newKept(total float) kept {
	all, zero := ptx.Convert[int](c.topK).Eq(c.vocabulary), ptx.Const[float32](c.k, 0)
	return kept{c.number(faintest), c.number(0), ptx.NewVar(ptx.Select(all, total, zero)), ptx.NewVar(ptx.Select(all, zero, ptx.Convert[float32](c.topK)))}
}

// exceeds reports whether top-p's share of the kept weight exceeds a mass. It narrows the bracket only until that is clear.
func (c *chooser) exceeds(b kept, mass float) ptx.Bool {
	share := func(exponent ptx.Var[float32]) float {
		return c.topP.Mul(ptx.FMA(b.rest.Get(), ptx.FastExp2(exponent.Get()), b.mass.Get()))
	}
	for range c.k.While(func() ptx.Bool {
		return share(b.low).Le(mass).And(share(b.high).Gt(mass)).And(b.high.Get().Sub(b.low.Get()).GtC(finest))
	}) {
		middle := b.low.Get().Add(b.high.Get()).MulC(0.5).Max(b.high.Get().SubC(stride))
		count, weight := c.above(c.best.Add(middle.Div(c.sharpness)), ptx.Const[int32](c.k, 0), nil)
		c.k.If(count.Le(c.topK), func() {
			b.high.Set(middle)
			b.mass.Set(weight)
			b.rest.Set(ptx.Convert[float32](c.topK.Sub(count)))
		}).Else(func() { b.low.Set(middle) })
	}
	return share(b.low).Gt(mass)
}
