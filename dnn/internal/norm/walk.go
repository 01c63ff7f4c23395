package norm

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const walkers = 128 // threads in a block that walks

// walk is how blocks share packed tensors of [items, channels, positions], so that each
// thread stays with its channels. The positions of a channel are cut into splits, and
// a first pass leaves two numbers for each, as [items, channels, splits, 2].
type walk struct {
	walker
	items, channels, positions int
	plane                      int // positions that lie together, if channels are first
	perGroup                   int // channels that share their statistics
	deep                       int // threads along the positions
	tiles, splits, span        int // pieces of the channels, pieces of the positions, and the positions in one
}

// walker is the part of a walk that is compiled.
type walker struct {
	data   view.Type
	last   bool // channels lie side by side
	vector int
}

func (w walker) String() string {
	return fmt.Sprintf("%v_v%d%s", w.data, w.vector, rows.Tag(w.last, "last"))
}

// runs returns the accesses that a thread has in flight, and the channels and positions in each.
func (w walker) runs() (count, channels, positions int) {
	if count = 4; w.vector == 1 {
		count = 8
	}
	if w.last {
		return count, w.vector, 1
	}
	return count, 1, w.vector
}

// cut settles the rest of a walk that has its sizes.
func (w *walk) cut(s *driver.Stream) {
	contiguous := w.plane
	if w.last {
		contiguous = w.channels
	}
	if w.vector = 16 / w.data.Size(); contiguous%w.vector != 0 {
		w.vector = 1
	}
	count, own, along := w.runs()
	if w.deep = min(rows.CeilPower(kit.CeilDiv(w.positions, count*along)), walkers); w.last {
		w.deep = walkers / min(rows.CeilPower(w.channels/own), 32)
	}
	w.tiles = kit.CeilDiv(w.channels/own, walkers/w.deep)
	// Enough blocks to fill the device, if each then has enough to do.
	step, wanted := w.deep*count*along, kit.CeilDiv(8*s.Context().Device().Processors, w.items*w.tiles)
	w.span = max(kit.CeilDiv(w.positions, step*max(wanted, 1)), 2) * step
	w.splits = kit.CeilDiv(w.positions, w.span)
}

func (w *walk) groups() int { return w.items * w.channels / w.perGroup }

func (w *walk) partials(s *driver.Stream, job *rows.Job) view.Tensor {
	return job.Floats(s, 2*w.items*w.channels*w.splits)
}

// run enqueues a kernel that declares those tensors, and then calls [walker.each].
func (w *walk) run(s *driver.Stream, k *ptx.Kernel, epsilon float64, tensors ...view.Tensor) error {
	call, steps := kernel.NewCall(), w.items*w.tiles*w.splits
	rows.Pass(call, tensors...)
	call.AddInts(steps, w.channels, w.positions, w.plane, w.perGroup, w.deep, w.tiles, w.splits, w.span)
	call.AddFloats(epsilon)
	return call.Run(s, k, kit.Grid(s, steps))
}

// strip is a thread's part of one split of its channels.
type strip struct {
	walker
	k                       *ptx.Builder
	epsilon                 float
	channel, group          []ptx.Int
	live                    ptx.Bool // otherwise it repeats the last channels, and writes nothing
	lane, deep, gap         ptx.Int
	from, to, slot, splits  ptx.Int
	offset, channels, plane ptx.Int // the offset is that of the item's positions among all
}

func (w walker) each(k *ptx.Builder, visit func(*strip)) {
	k.SetBlock(walkers)
	n, epsilon := kernel.Ints(k, 9), kernel.Scalar(k)
	steps, channels, positions, plane, perGroup, deep, tiles, splits, span := n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8]
	_, own, _ := w.runs()
	thread, wide := k.ThreadIdx().X, k.Int(walkers).Div(deep)
	side, lane, gap := thread.Div(deep), thread.Rem(deep), k.Int(1)
	if w.last {
		side, lane, gap = thread.Rem(wide), thread.Div(wide), wide
	}
	k.EndPrologue()
	for step := range kit.Blocks(k, steps) {
		at := kernel.Unravel(step, splits, tiles)
		item, split, first := at[0], at[1], at[2].Mul(wide).Add(side).MulC(own)
		st := &strip{
			walker: w, k: k, epsilon: epsilon, live: first.Lt(channels), lane: lane, deep: deep, gap: gap, splits: splits,
			from: split.Mul(span), to: split.Mul(span).Add(span).Min(positions), offset: item.Mul(positions), channels: channels, plane: plane,
		}
		first = first.Min(channels.SubC(own))
		st.slot = item.Mul(channels).Add(first).Mul(splits).Add(split)
		for c := range own {
			st.channel = append(st.channel, first.AddC(c))
			st.group = append(st.group, item.Mul(channels).Add(first).AddC(c).Div(perGroup))
		}
		visit(st)
	}
}

// patch is the runs that a thread has at once. Its items are in their order, so
// that item i is of the thread's channel i%len(channel). A run past the end repeats the last.
type patch struct {
	*strip
	position, place []ptx.Int
	within          []ptx.Bool
}

func (st *strip) patches(visit func(*patch)) {
	count, _, along := st.runs()
	for start := range st.k.Stride(st.from.Add(st.lane.MulC(along)), st.to, st.deep.MulC(count*along)) {
		p := &patch{strip: st}
		for i := range count {
			position := start.Add(st.deep.MulC(i * along))
			p.within = append(p.within, position.Lt(st.to))
			position = position.Min(st.to.SubC(along)).Add(st.offset)
			place := position.Mul(st.channels).Add(st.channel[0])
			if !st.last {
				place = position.Div(st.plane).Mul(st.channels.SubC(1)).Add(st.channel[0]).Mul(st.plane).Add(position)
			}
			p.position, p.place = append(p.position, position), append(p.place, place)
		}
		visit(p)
	}
}

func (p *patch) load(x *kernel.Buffer) (items []float) {
	for _, place := range p.place {
		items = append(items, x.Load(place, p.vector)...)
	}
	return items
}

func (p *patch) store(x *kernel.Buffer, item func(i int) float) {
	values := rows.Map(len(p.place)*p.vector, item)
	for n, place := range p.place {
		p.k.If(p.live.And(p.within[n]), func() { x.Store(place, values[n*p.vector:][:p.vector]...) })
	}
}

// of returns the items that are of the thread's channel c.
func (p *patch) of(c int, items []float) []float {
	return rows.Map(len(items)/len(p.channel), func(i int) float { return items[i*len(p.channel)+c] })
}

// sum adds up a term for each of one channel's items that is in the split.
func (p *patch) sum(term func(i int) float) float {
	_, _, along := p.runs()
	return rows.Fold(rows.Map(len(p.place), func(n int) float {
		run := rows.Fold(rows.Map(along, func(i int) float { return term(n*along + i) }), float.Add)
		return rows.When(p.within[n], run)
	}), float.Add)
}

// reduce writes the last two numbers of each channel's summary of the split.
func (st *strip) reduce(partials kernel.Buffer, m rows.Monoid, summarise func(*patch) func(c int) rows.Summary) {
	words, all := len(m.Empty), rows.Monoid{}
	for range st.channel {
		all.Empty = append(all.Empty, m.Empty...)
	}
	all.Merge = func(a, b rows.Summary) (merged rows.Summary) {
		for i := 0; i < len(a); i += words {
			merged = append(merged, m.Merge(a[i:i+words], b[i:i+words])...)
		}
		return merged
	}
	running := all.Start(st.k)
	st.patches(func(p *patch) {
		var more rows.Summary
		ofChannel := summarise(p)
		for c := range st.channel {
			more = append(more, ofChannel(c)...)
		}
		running.Add(more)
	})
	total := all.Tree(st.k, walkers, running.Get(), st.lane, st.deep, st.gap)
	st.k.If(st.live.And(st.lane.EqC(0)), func() {
		for c := range st.channel {
			partials.Store(st.slot.Add(st.splits.MulC(c)).MulC(2), total[(c+1)*words-2:][:2]...)
		}
	})
	st.k.Barrier()
}
