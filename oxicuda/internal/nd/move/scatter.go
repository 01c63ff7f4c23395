package move

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Combine is what a scatter makes of an element and its updates.
type Combine uint8

// The ways to combine. Narrow floats are combined in float32, and rounded once.
const (
	Set Combine = iota // the last update in row-major order
	Add
	Mul
	Max
	Min
)

var combines = [...]struct {
	name string
	join func(a, b each.Value) each.Value
}{{"set", nil}, {"add", each.Value.Add}, {"mul", each.Value.Mul}, {"max", each.Value.Max}, {"min", each.Value.Min}}

// Scatter enqueues the combination of the selected elements of dst with updates, which have
// its type and broadcast to the selection's shape. The rest of dst stays as it was.
//
// The updates are sorted by where they go, so those of one element meet in a fixed order.
func Scatter(s *driver.Stream, dst, updates nd.Array, sel Selection, how Combine) error {
	if how > Min {
		return nd.Invalid("%d is not a way to combine updates", how)
	} else if how != Set && !nd.Computes(s, dst.Type) {
		return nd.Unsupported("the device cannot combine updates of type %v; use 32-bit types", dst.Type)
	}
	updates, err := updates.Expand(sel.Shape...)
	if err := cmp.Or(err, nd.CheckOutput(s, "a scatter", dst, updates)); err != nil {
		return err
	}
	var own nd.Temporaries
	defer own.Close()
	r, err := sel.route(s, &own, "a scatter", dst, updates, dst)
	if err != nil || updates.Len() == 0 || dst.Len() == 0 {
		return err
	}

	// An entry is a step of the indices. It updates a slice, all of whose elements it shares with an equal entry.
	var entries, slice []kernel.Dim
	for _, d := range r.dims {
		if d.Strides[sparse] > 0 && [MaxIndices]int(d.Strides[firstIndex:]) == [MaxIndices]int{} {
			slice = append(slice, d)
		} else {
			entries = append(entries, d)
		}
	}
	entries = kernel.Merge(entries)
	v := merger{how: how, unit: unit{dst.Type, 1}}
	if slice = kernel.Merge(inOrder(slice, sparse)); how == Set {
		v.unit, slice = widen(dst, updates, slice, entries, r.jumps)
	}
	if kernel.Steps(entries) > math.MaxInt32/kernel.Steps(slice) {
		return nd.Limit("a scatter of %v has too many updates; take them in parts", updates)
	}
	sorted, err := r.sort(s, &own, entries)
	if err != nil {
		return err
	}
	arrays := []nd.Array{dst.As(v.of), updates.As(v.of), sorted.keys, sorted.order}
	if n := kernel.Steps(entries); how != Set && n > 4*batch {
		totals, err := own.New(s, each.Computed(dst.Type), n/batch, kernel.Steps(slice))
		if err != nil {
			return err
		}
		v.stage = totalBatches
		if err := v.run(s, sorted, slice, n/batch, totals, updates, sorted.keys, sorted.order); err != nil {
			return err
		}
		v.stage, arrays = useBatches, append(arrays, totals)
	}
	return v.run(s, sorted, slice, kernel.Steps(entries), arrays...)
}

// sorted is a scatter's entries by where they go.
type sorted struct {
	entries      []kernel.Dim
	keys, order  nd.Array // each entry's offset over spacing, and the entries in the order of those
	spacing, bad int      // bad is the key of an index that is out of range
}

func (r route) sort(s *driver.Stream, own *nd.Temporaries, entries []kernel.Dim) (sorted, error) {
	t, farthest := sorted{entries: entries}, 0
	for _, dims := range [][]kernel.Dim{entries, r.jumps} {
		for _, d := range dims {
			if d.Size > 1 {
				t.spacing, farthest = gcd(t.spacing, d.Strides[sparse]), farthest+(d.Size-1)*d.Strides[sparse]
			}
		}
	}
	t.spacing = max(t.spacing, 1)
	if t.bad = farthest/t.spacing + 1; t.bad >= math.MaxInt32 {
		return t, nd.Limit("a scatter chooses among %d places, which is too many; take them in parts", t.bad)
	}
	n := kernel.Steps(entries)
	both, err := own.New(s, nd.Uint32, 2, kernel.Cover(n, 4)*4)
	if err != nil {
		return t, err
	}
	t.keys, t.order = both.Pick(0, 0).Slice(0, 0, n, 1), both.Pick(0, 1).Slice(0, 0, n, 1)
	c := kernel.NewCall()
	each.Pass(c, t.keys)
	c.AddInts(t.spacing, t.bad)
	if err := c.Run(s, keyer{len(entries), r.pass(c, entries)}, grid(s, n)); err != nil {
		return t, err
	}
	return t, argsort(s, t.order, t.keys, n, bits.Len(uint(t.bad)))
}

func gcd(a, b int) int {
	for b > 0 {
		a, b = b, a%b
	}
	return a
}

func grid(s *driver.Stream, steps int) launch.Config {
	return kit.Grid(s, kernel.Cover(steps, threads))
}

// keyer is the kernel that finds each entry's key.
type keyer struct {
	rank    int
	indices indexTypes
}

func (v keyer) Name() string { return fmt.Sprintf("scatter_keys_%dd", v.rank) }

func (v keyer) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	keys, spacing, bad := each.Output(k, nd.Uint32), kernel.Int(k), kernel.Int(k)
	steps, locate := v.indices.declare(k, v.rank)
	k.EndPrologue()
	for n := range k.GridStride(steps) {
		ends, valid := locate(n)
		keys.Set(n, each.FromInt(nd.Uint32, ptx.Select(valid, ends[sparse].Div(spacing), bad)))
	}
}

// batch is how many sorted entries are combined beforehand if they all have one key, so
// that a thread does not go through a popular element's updates one by one.
const batch = 128

type stage uint8

const (
	noBatches stage = iota
	totalBatches
	useBatches
)

// merger is the kernel in which one entry of each run of equal keys applies the whole run.
type merger struct {
	unit
	how                  Combine
	stage                stage
	entryRank, sliceRank int
}

func (v merger) run(s *driver.Stream, t sorted, slice []kernel.Dim, rows int, arrays ...nd.Array) error {
	c := kernel.NewCall()
	v.entryRank, v.sliceRank = len(t.entries), len(slice)
	for _, a := range arrays {
		each.Pass(c, a)
	}
	c.AddWalk(t.entries, 1)
	c.AddWalk(slice, 2)
	kit.AddDivisors(c.Args, kernel.Steps(slice))
	c.AddInts(t.spacing, t.bad, rows*kernel.Steps(slice))
	return c.Run(s, v, grid(s, rows*kernel.Steps(slice)))
}

func (v merger) Name() string {
	return fmt.Sprintf("scatter_%s_%vx%d_%dd%dd_%d", combines[v.how].name, v.of, v.vector, v.entryRank, v.sliceRank, v.stage)
}

func (v merger) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	written := v.of
	if v.stage == totalBatches {
		written = each.Computed(v.of)
	}
	dst, updates, keys, order := each.Output(k, written), each.Input(k, v.of), each.Input(k, nd.Uint32), each.Input(k, nd.Uint32)
	var totals each.Buffer
	if v.stage == useBatches {
		totals = each.Input(k, each.Computed(v.of))
	}
	entries, slice, width := kernel.NewWalk(k, v.entryRank, 1), kernel.NewWalk(k, v.sliceRank, 2), kit.NewDivisor(k)
	spacing, bad, steps := kernel.Int(k), kernel.Int(k), kernel.Int(k)
	k.EndPrologue()
	keyAt := func(i ptx.Int) ptx.Int { return keys.At(order.At(i).Int()).Int() }
	for n := range k.GridStride(steps) {
		i, column := width.Split(n)
		if v.stage == totalBatches {
			i = i.MulC(batch)
		}
		key, ends, join := keyAt(i), slice.Offsets(column), combines[v.how].join
		same := func(j ptx.Int) ptx.Bool {
			inside := j.MaxC(0).Min(entries.Steps.SubC(1))
			return inside.Eq(j).And(keyAt(inside).Eq(key))
		}
		update := func(j ptx.Int) []each.Value {
			return updates.Load(entries.Offsets(order.At(j).Int(), ends[dense])[dense], v.vector)
		}
		at := func() ptx.Int { return key.Mul(spacing).Add(ends[sparse]) }
		switch {
		case v.how == Set:
			k.If(key.Ne(bad).And(same(i.AddC(1)).Not()), func() { dst.Store(at(), update(i)...) })
		case v.stage == totalBatches:
			k.If(key.Ne(bad).And(same(i.AddC(batch-1))), func() {
				total := each.NewVar(update(i)[0])
				for j := range k.Stride(i.AddC(1), i.AddC(batch), k.Int(1)) {
					total.Set(join(total.Get(), update(j)[0]))
				}
				dst.Set(n, total.Get())
			})
		default:
			k.If(key.Ne(bad).And(same(i.SubC(1)).Not()), func() {
				total, next := each.NewVar(join(dst.At(at()), update(i)[0]).Cast(each.Computed(v.of))), ptx.NewVar(i.AddC(1))
				take := func(x each.Value, count int) {
					total.Set(join(total.Get(), x))
					next.Set(next.Get().AddC(count))
				}
				for range k.While(func() ptx.Bool { return same(next.Get()) }) {
					j := next.Get()
					if v.stage == noBatches {
						take(update(j)[0], 1)
						continue
					}
					k.If(j.AndC(batch-1).EqC(0).And(same(j.AddC(batch-1))), func() {
						take(totals.At(j.DivC(batch).Mul(width.By).Add(column)), batch)
					}).Else(func() { take(update(j)[0], 1) })
				}
				dst.Set(at(), total.Get())
			})
		}
	}
}
