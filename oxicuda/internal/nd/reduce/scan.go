package reduce

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// ScanOptions says which elements each result of a scan takes in. The zero value is all up to its own.
type ScanOptions struct {
	Exclusive bool // without its own
	Reverse   bool // from the end
}

// Scan enqueues the running Sum, Product, Max or Min of x along an axis. Out has x's shape and any type, and may be x.
func Scan(s *driver.Stream, out nd.Array, op Op, x nd.Array, axis int, o ScanOptions) error {
	axis, err := nd.Axis(axis, x.Rank())
	if err := cmp.Or(err, nd.CheckOutput(s, "a scan", out)); err != nil {
		return err
	}
	switch {
	case op != Sum && op != Product && op != Max && op != Min:
		return nd.Invalid("a scan takes a sum, product, max or min, and not %v", op)
	case !slices.Equal(out.Shape, x.Shape):
		return nd.Invalid("a scan of %v cannot be %v; the shapes must be the same", x, out)
	case x.Type == nd.Bool && out.Type.IsInteger() && !nd.Computes(s, out.Type):
		return throughInt32(s, out, func(narrow nd.Array) error { return Scan(s, narrow, op, x, axis, o) })
	}
	f := newFold(s, op, each.Computed(x.Type), out.Type)
	if err := supports(s, f.needs()|x.Type.Needs()|out.Type.Needs()); err != nil || x.Len() == 0 {
		return err
	}
	var own nd.Temporaries
	defer own.Close()
	if out.Overlaps(x) {
		if x, err = own.Keep(each.Clone(s, x)); err != nil {
			return err
		}
	}
	j := scan{scanner: scanner{fold: f}, ScanOptions: o}
	for _, dim := range x.Order() {
		d := kernel.Dim{Size: x.Shape[dim], Strides: [kernel.MaxOperands]int{out.Strides[dim], x.Strides[dim]}}
		if dim == axis {
			j.along = d
		} else {
			j.lines = append(j.lines, d)
		}
		if d.Size > 1 {
			j.columns = dim != axis
		}
	}
	j.lines = kernel.Merge(j.lines)
	if err := kernel.CheckWalk(j.lines); err != nil {
		return err
	}
	return j.run(s, &own, out, x)
}

// run is how many neighbours a lane of a scan takes at a time.
const run = 8

// scan is a launch of a scanner.
type scan struct {
	scanner
	ScanOptions
	lines   []kernel.Dim
	along   kernel.Dim
	columns bool
}

// run scans whole lines if there are enough. Otherwise it cuts them in parts, and first scans those parts' totals.
func (j scan) run(s *driver.Stream, own *nd.Temporaries, out, x nd.Array) error {
	lines, rounds := kernel.Steps(j.lines), kernel.Cover(j.along.Size, run)
	t := newTeams(lines, rounds, j.columns, 5)
	parts := t.parts(lines, rounds)
	if parts < 4 { // too few to pay for reading x twice
		return j.launch(s, t, 1, out, x)
	}
	totals, err := own.New(s, j.first, 2, lines, parts)
	if err != nil {
		return err
	}
	totals, seeds := totals.Pick(0, 0), totals.Pick(0, 1)
	j.totals = true
	if err := j.launch(s, t, parts, totals, x); err != nil {
		return err
	}
	if err := Scan(s, seeds, j.op, totals, 1, ScanOptions{Exclusive: true}); err != nil {
		return err
	}
	j.totals, j.seeded = false, true
	return j.launch(s, t, parts, out, x, seeds)
}

func (j scan) launch(s *driver.Stream, t teams, parts int, arrays ...nd.Array) error {
	c, lines := kernel.NewCall(), kernel.Steps(j.lines)
	j.out, j.in, j.rank = arrays[0].Type, arrays[1].Type, len(j.lines)
	t.pass(c, lines, parts)
	for _, a := range arrays {
		each.Pass(c, a)
	}
	c.AddWalk(j.lines, 2)
	for _, stride := range j.along.Strides[:2] {
		if j.Reverse {
			c.AddInts((j.along.Size-1)*stride, -stride)
		} else {
			c.AddInts(0, stride)
		}
	}
	exclusive := 0
	if j.Exclusive {
		exclusive = 1
	}
	c.AddInts(j.along.Size, parts, kernel.Cover(j.along.Size, parts*t.lanes()*run), exclusive)
	return c.Run(s, j.scanner, kit.Grid(s, t.tiles(lines)*parts))
}

// scanner is the kernel that scans. In each round a lane takes a run, and learns through shared memory what came before it.
type scanner struct {
	fold
	out, in nd.Type
	rank    int
	totals  bool // it writes only the total of each part
	seeded  bool // it reads what came before each part
}

func (n scanner) Name() string {
	name := fmt.Sprintf("scan_%v_%v_%dd", n.op, n.in, n.rank)
	if n.totals {
		name += "_totals"
	}
	return name
}

func (n scanner) Define(k *ptx.Builder) {
	m, out, in := newMember(k), each.Output(k, n.out), each.Input(k, n.in)
	var seeds stored
	if n.seeded {
		seeds = stored{each.Input(k, n.first)}
	}
	lines := kernel.NewWalk(k, n.rank, 2)
	outStart, outStride, inStart, inStride := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	length, parts, rounds, exclusive := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k).NeC(0)
	shared := stored{each.Shared(k, n.first, 2*threads)}
	k.EndPrologue()
	m.work(lines.Steps, func(line, part ptx.Int, live ptx.Bool) {
		base, slot, carry := lines.Offsets(line, outStart, inStart), line.Mul(parts).Add(part), newRunning(n.identity(k))
		if n.seeded {
			carry.set(seeds.at(slot))
		}
		for round := range k.Range(rounds) {
			first := part.Mul(rounds).Add(round).Mul(m.lanes).Add(m.lane).MulC(run)
			upTo := []state{n.identity(k)}
			for i := range run {
				x := in.At(first.AddC(i).Min(length.SubC(1)).Mul(inStride).Add(base[1])).Cast(n.first)
				upTo = append(upTo, n.join(upTo[i], choose(first.AddC(i).Lt(length), state{x}, upTo[0])))
			}
			earlier, all := n.across(m, shared, upTo[run])
			earlier = n.join(carry.get(), earlier)
			carry.set(n.join(carry.get(), all))
			for i := 0; i < run && !n.totals; i++ {
				k.If(live.And(first.AddC(i).Lt(length)), func() {
					out.Set(first.AddC(i).Mul(outStride).Add(base[0]), n.join(earlier, choose(exclusive, upTo[i], upTo[i+1]))[0])
				})
			}
		}
		if n.totals {
			k.If(live.And(m.lane.EqC(0)), func() { out.Set(slot, carry.get()[0]) })
		}
	})
}

// across returns the total of the earlier lanes in a team, and that of all. Its steps use the halves of shared in turn.
func (n scanner) across(m member, shared stored, own state) (earlier, all state) {
	k, total := m.k, newRunning(own)
	publish := func(level ptx.Int) ptx.Int {
		at := level.AndC(1).MulC(threads).Add(m.thread)
		shared.set(at, total.get())
		k.Barrier()
		return at
	}
	behind := func(at, lanes ptx.Int) state {
		return choose(m.lane.Ge(lanes), shared.at(at.Sub(lanes.Min(m.lane).Mul(m.next))), n.identity(k))
	}
	for level := range k.Range(m.logLanes) {
		total.set(n.join(behind(publish(level), k.Int(1).Shl(level)), total.get()))
	}
	at := publish(m.logLanes)
	earlier, all = behind(at, k.Int(1)), shared.at(at.Add(m.lanes.SubC(1).Sub(m.lane).Mul(m.next)))
	k.Barrier()
	return earlier, all
}
