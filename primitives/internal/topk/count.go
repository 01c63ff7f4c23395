package topk

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const countThreads = 256

func (p Problem) count(s *driver.Stream) error {
	var none memory.Buffer[uint32]
	together := countThreads / p.longest()
	groups := kit.CeilDiv(p.Rows, together)
	// Each block takes several groups, to spread the cost of its division.
	blocks := min(groups, 32*s.Context().Device().Processors)
	return launch.Run(s, counting(p.Kind), kit.Grid(s, blocks).Block(countThreads), p.args(none, none, together, groups)...)
}

// counting gives each element a thread, which finds its place by counting the better
// ones of its row. A block takes a group of A rows at a time, and there are B groups.
func counting(kind Kind) *ptx.Kernel {
	return format{Kind: kind}.define("count", 0, func(t *table, l layout) {
		k, together, groups := t.k, t.A, t.B
		thread, ranks := k.ThreadIdx().X, elem.NewShared(k, countThreads, l.high)
		mine := thread.Div(t.Longest)
		first := mine.Mul(t.Longest)
		position := thread.Sub(first)
		for group := range kit.Blocks(k, groups) {
			row := group.Mul(together).Add(mine)
			valid := mine.Lt(together).And(row.Lt(t.Rows))
			start := row.Min(t.Rows.SubC(1)).Mul(t.Longest)
			rank := t.rank(start.Add(position))
			ranks.Set(thread, rank)
			k.Barrier()
			k.If(valid, func() {
				better, entry := ptx.NewVar(ptx.Const[uint32](k, 0)), l.entry(rank, position)
				for i := range k.Range(t.Longest) {
					better.Set(better.Get().Add(elem.Flag(elem.Less(l.entry(ranks.At(first.Add(i)), i), entry))))
				}
				place := ptx.Convert[int](better.Get())
				k.If(place.Lt(t.K), func() { t.emit(row.Mul(t.K).Add(place), start, position) })
			})
			k.Barrier()
		}
	})
}
