package reduce

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// folder is the kernel that reduces. A team's lanes take a result's elements in turn, and
// then meet in shared memory. Its operands are the output, the inputs, the indices that
// before reads, and the position if it finds one.
type folder struct {
	fold
	before, after        *each.Program // without the one it reads states, and without the other it writes them
	outType              nd.Type
	inTypes              [kernel.MaxOperands]nd.Type
	keptRank, foldedRank int
	vector, unroll       int
	abreast              bool   // a vector's elements belong to different results
	repeated             uint16 // the inputs in which one element serves a whole vector
}

func init() {
	ptx.Register(func() []*ptx.Kernel {
		before, _ := each.Compile([]each.Expr{each.X}, nil, []nd.Type{nd.BFloat16}) // it is well formed
		f := folder{fold: fold{op: Sum, first: nd.Float32}, before: before, keptRank: 1, foldedRank: 1, vector: 8, unroll: 4, abreast: true}
		f.inTypes[0] = nd.BFloat16
		return []*ptx.Kernel{kernel.Of(f)}
	})
}

func (f folder) Name() string {
	layout := "rows"
	if f.before == nil {
		layout = "parts"
	} else if f.abreast {
		layout = "columns"
	}
	return fmt.Sprintf("%v_%v_%s_%dd%dd_v%dx%d", f.op, f.inTypes[0], layout, f.keptRank, f.foldedRank, f.vector, f.unroll)
}

func (f folder) operands() int {
	if f.before == nil {
		return 2
	}
	n := 1 + len(f.before.Inputs) + len(f.before.Indices)
	if f.op.finds() {
		n++
	}
	return n
}

// folding is a folder as it is built.
type folding struct {
	folder
	member
	out, in                 stored
	prepare, conclude       each.Body
	kept, folded            kernel.Walk
	along                   []ptx.Int
	step, partStride, count ptx.Int
}

func (f folder) declare(k *ptx.Builder) folding {
	g := folding{folder: f, member: newMember(k)}
	if f.after == nil {
		g.out = f.stored(func(t nd.Type) each.Buffer { return each.Output(k, t) })
	} else {
		g.out = stored{each.Output(k, f.outType)}
	}
	for _, t := range f.inTypes[:slices.Index(f.inTypes[:], 0)] {
		g.in = append(g.in, each.Input(k, t))
	}
	if f.before != nil {
		g.prepare = f.before.Declare(k)
	}
	if f.after != nil {
		g.conclude = f.after.Declare(k)
	}
	g.kept, g.folded = kernel.NewWalk(k, f.keptRank, f.operands()), kernel.NewWalk(k, f.foldedRank, f.operands())
	for range f.operands() {
		g.along = append(g.along, kernel.Int(k))
	}
	g.step, g.partStride, g.count = kernel.Int(k), kernel.Int(k), kernel.Int(k)
	return g
}

func (f folder) Define(k *ptx.Builder) {
	g, width := f.declare(k), 1
	if f.abreast {
		width = f.vector
	}
	if f.vector > 1 {
		k.SetMinBlocks(3) // or ptxas saves registers by putting off the later loads
	}
	shared := f.stored(func(t nd.Type) each.Buffer { return each.Shared(k, t, width*threads) })
	k.EndPrologue()
	g.work(g.kept.Steps, func(result, part ptx.Int, live ptx.Bool) {
		base, totals := g.kept.Offsets(result), make([]running, width)
		for i := range totals {
			totals[i] = newRunning(f.identity(k))
		}
		for first := range k.Stride(part.Mul(g.lanes).Add(g.lane), ptx.Select(live, g.folded.Steps, k.Int(0)), g.step.MulC(f.unroll)) {
			g.round(totals, base, first)
		}
		g.meet(totals, shared)
		k.If(live.And(g.lane.EqC(0)), func() {
			for i, total := range totals {
				g.write(base[0].Add(g.along[0].MulC(i)).Add(part.Mul(g.partStride)), total.get())
			}
		})
	})
}

// round takes in a few vectors. Past the end it reads its first again, so that no load is behind a branch.
func (g folding) round(totals []running, base []ptx.Int, first ptx.Int) {
	within, offsets, loaded := make([]ptx.Bool, g.unroll), make([][]ptx.Int, g.unroll), make([][][]each.Value, g.unroll)
	for u := range loaded {
		n := first.Add(g.step.MulC(u))
		within[u] = n.Lt(g.folded.Steps)
		offsets[u] = g.folded.Offsets(ptx.Select(within[u], n, first), base...)
		for i, in := range g.in {
			if at := offsets[u][min(1+i, len(base)-1)]; g.repeated>>i&1 == 1 { // the values of a state share their offset
				loaded[u] = append(loaded[u], slices.Repeat(in.Load(at, 1), g.vector))
			} else {
				loaded[u] = append(loaded[u], in.Load(at, g.vector))
			}
		}
	}
	taken := make([][]state, len(totals))
	for u := range loaded {
		states := make([]state, g.vector)
		for i := range states {
			states[i] = g.element(loaded[u], offsets[u], i)
		}
		if !g.abreast {
			states = []state{g.joinAll(states)}
		}
		for i, a := range states {
			if u > 0 {
				a = choose(within[u], a, g.identity(g.k))
			}
			taken[i] = append(taken[i], a)
		}
	}
	for i, total := range totals {
		total.set(g.join(total.get(), g.joinAll(taken[i])))
	}
}

// element returns the state of element i of a vector.
func (g folding) element(loaded [][]each.Value, offsets []ptx.Int, i int) (a state) {
	for _, values := range loaded {
		a = append(a, values[i])
	}
	if g.before == nil {
		return a
	}
	var in [each.MaxInputs]each.Value
	for j, x := range a {
		in[g.before.Inputs[j]] = x
	}
	var indices []ptx.Int
	for j := 1 + len(a); j < len(offsets); j++ {
		indices = append(indices, offsets[j].Add(g.along[j].MulC(i)))
	}
	var position ptx.Int
	if g.op.finds() {
		position = indices[len(indices)-1]
	}
	return g.start(g.prepare(in[:], indices)[0], position)
}

// meet leaves a team's totals with its first lane.
func (g folding) meet(totals []running, shared stored) {
	k := g.k
	for level := range k.Range(g.logLanes) {
		half := g.lanes.Shr(level.AddC(1))
		k.If(g.lane.Ge(half).And(g.lane.Lt(half.MulC(2))), func() {
			for i, total := range totals {
				shared.set(g.thread.AddC(i*threads), total.get())
			}
		})
		k.Barrier()
		k.If(g.lane.Lt(half), func() {
			for i, total := range totals {
				total.set(g.join(total.get(), shared.at(g.thread.Add(half.Mul(g.next)).AddC(i*threads))))
			}
		})
	}
	k.Barrier()
}

func (g folding) write(at ptx.Int, total state) {
	if g.after != nil {
		in := []each.Value{g.finish(total, g.count), {}}
		if slices.Contains(g.after.Inputs, 1) {
			in[1] = g.out[0].At(at)
		}
		total = g.conclude(in, nil)
	}
	g.out.set(at, total)
}
