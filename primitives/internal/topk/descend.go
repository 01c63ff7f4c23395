package topk

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	offers      = 4   // candidates that a thread loads between barriers
	staticBytes = 256 // of shared memory, for the count and whatever a device adds
)

// capacity returns how many entries a block's list holds: a round of candidates,
// and enough more that cutting it back to k is worth the sort.
func (p Problem) capacity(plan Plan) int { return ceilPow(2*p.K + offers*plan.Descenders) }

func (p Problem) descentBytes(plan Plan) int {
	l := format{p.Kind, plan.Wide}.layout()
	return 4 * (p.capacity(plan)*l.width() + kit.CeilDiv(p.K+2, 128)*128*l.low)
}

func (p Problem) descend(s *driver.Stream, plan Plan) error {
	levels := p.levels(plan.FanBits)
	pyramid, err := p.build(s, plan.Pyramid, levels)
	if err != nil {
		return err
	}
	defer pyramid.Close()
	config := kit.Grid(s, p.Rows).Block(plan.Descenders).Shared(p.descentBytes(plan))
	return launch.Run(s, descending(format{p.Kind, plan.Wide}, plan.FanBits), config, p.args(pyramid, memory.Buffer[uint32]{}, levels, p.capacity(plan))...)
}

// descending gives each row a block. Work is a pyramid of A levels, and the list holds B entries.
//
// The k best nodes of a level are under the k best of the level above, or at the
// row's ends, where they have no parent inside the row: any other has k parents
// that are better, or as good and earlier. So the block starts at the highest level
// where the row has well over k nodes, and looks at k+2 groups on each below.
func descending(f format, fanBits int) *ptx.Kernel {
	return f.define("descend", fanBits, func(t *table, l layout) {
		k := t.k
		list := newList(k, l, t.K, t.B)
		for row := range kit.Blocks(k, t.Rows) {
			start, length := t.span(row)
			d := descent{t, list, fanBits, start, start.Add(length)}
			d.run()
			for i := range list.each(t.K) {
				to := row.Mul(t.K).Add(i)
				k.If(i.Lt(length), func() { t.emit(to, start, l.position(list.at(i))) }).Else(func() { t.pad(to) })
			}
		}
	})
}

type descent struct {
	*table
	list       *list
	fanBits    int
	start, end ptx.Int
}

// nodes returns the first node of a level that is wholly in the row, and how many are.
func (d descent) nodes(level ptx.Int) (first, count ptx.Int) {
	shift := level.MulC(d.fanBits)
	first = d.start.SubC(1).Shr(shift).AddC(1)
	return first, d.end.Shr(shift).Sub(first)
}

// room returns the nodes that a level takes up in the pyramid's buffer.
func (d descent) room(level ptx.Int) ptx.Int {
	padded := d.n.Shr(level.MulC(d.fanBits)).AddC(levelStep - 1).AndC(-levelStep)
	return ptx.Select(level.GtC(0), padded, d.k.Int(0))
}

// run leaves the row's best in the list, in order. Positions count from a level's first node.
func (d descent) run() {
	k, list, fan := d.k, d.list, 1<<d.fanBits
	top, base := ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0))
	for range k.While(func() ptx.Bool {
		_, count := d.nodes(top.Get().AddC(1).Min(d.A))
		return top.Get().Lt(d.A).And(count.Gt(d.K.Add(d.K.ShrC(1))))
	}) {
		base.Set(base.Get().Add(d.room(top.Get())))
		top.Set(top.Get().AddC(1))
	}
	// The parents follow the list. Each is kept as its position plus one.
	parent := func(i ptx.Int) ptx.Int { return list.capacity.DivC(list.low).MulC(list.width()).Add(i) }
	list.bound.Set(list.last(k))
	origin := ptx.NewVar(k.Int(0)) // the position of the first child of parent zero
	for step := range k.Range(top.Get().AddC(1)) {
		level, highest := top.Get().Sub(step), step.EqC(0)
		first, count := d.nodes(level)
		candidates := ptx.Select(highest, count, d.K.AddC(2).MulC(fan))
		list.gather(candidates, func(indices []ptx.Int) ([]elem.Words, []ptx.Bool) {
			positions := elem.Map(indices, ptx.NewVar)
			k.If(highest.Not(), func() {
				for j, i := range indices {
					above := elem.UnpackInt(read(list.words.Load, parent(i.ShrC(d.fanBits)), list.low))
					positions[j].Set(above.MulC(fan).Add(origin.Get()).Add(i.AndC(fan - 1)))
				}
			})
			return d.load(level, base.Get(), first, count, elem.Map(positions, ptx.Var[int].Get))
		})
		k.If(level.GtC(0), func() {
			for i := range list.each(d.K.AddC(2)) {
				position := ptx.NewVar(ptx.Select(i.Eq(d.K), k.Int(-1), count))
				k.If(i.Lt(d.K), func() { position.Set(list.position(list.at(i))) })
				write(list.words.Store, parent(i), elem.PackInt(position.Get().AddC(1), list.low == 2))
			}
			below, _ := d.nodes(level.SubC(1))
			origin.Set(first.SubC(1).MulC(fan).Sub(below))
			base.Set(base.Get().Sub(d.room(level.SubC(1))))
			// There are k nodes as good as the last parent, up to its last child.
			bound := list.bound.Get()
			list.bound.Set(list.entry(bound[list.low:], list.position(bound).AddC(2).MulC(fan).Add(origin.Get()).SubC(1)))
		})
	}
}

// load returns the entries at positions of a level, and whether each is in the row.
func (d descent) load(level, base, first, count ptx.Int, positions []ptx.Int) (entries []elem.Words, valid []ptx.Bool) {
	var nodes []ptx.Int
	var ranks []elem.Var
	for _, p := range positions {
		inside := p.MaxC(0).Min(count.SubC(1))
		nodes, valid = append(nodes, first.Add(inside)), append(valid, inside.Eq(p))
		ranks = append(ranks, elem.NewVar(d.list.last(d.k)[d.list.low:]))
	}
	d.k.If(level.EqC(0), func() {
		for i, node := range nodes {
			ranks[i].Set(d.rank(node))
		}
	}).Else(func() {
		for i, node := range nodes {
			ranks[i].Set(read(d.Work.Load, base.Add(node), d.list.high))
		}
	})
	for i, p := range positions {
		entries = append(entries, d.list.entry(ranks[i].Get(), p))
	}
	return entries, valid
}
