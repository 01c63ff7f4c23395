package level2

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// solver is what a triangular solve's kernel is compiled for.
type solver struct {
	flavour
	Relay bool // each panel has a block; otherwise one block takes them in turn
}

var solveKernels kernel.Cache[solver]

func defineSolve(v solver) *ptx.Kernel {
	name := "trsv"
	if v.Relay {
		name += "_relay"
	}
	return define(name, v.flavour, v, solveBody, solveBody)
}

const (
	members = threads / panel // the threads that share an equation
	pitch   = panel + 1       // of a tile in shared memory, so that a column is spread over the banks
)

// equations is a [system] in a kernel. Each of the first threads leads one equation of a panel.
type equations[F field.Real] struct {
	block[F]
	a                            field.Array[F]
	lines                        kernel.Lines
	x                            kernel.Vector[F]
	across, conj, unit, backward ptx.Bool
	reach, subtracted            ptx.Int

	row, member ptx.Int // the thread's place in a tile, such that neighbours read neighbouring elements
	leads       ptx.Bool

	triangle, known, sums field.Array[F] // shared: the diagonal tile, a panel of unknowns, and each thread's sum
}

func solveBody[F field.Real](b block[F], v solver) {
	k := b.K
	k.SetMinBlocks(4)
	e := equations[F]{
		block: b, a: b.In(), lines: kernel.DeclareLines(k), x: kernel.DeclareVector(b.K, b.InOut()),
		across: b.bool(), conj: b.bool(), unit: b.bool(), backward: b.bool(), reach: b.int(), subtracted: b.int(),
		leads: b.thread.LtC(panel), triangle: b.Shared(panel * pitch), known: b.Shared(panel), sums: b.Shared(members * pitch),
	}
	from, to := b.int(), b.int()
	e.row = ptx.Select(e.across, b.thread.AndC(panel-1), b.thread.ShrC(log2(members)))
	e.member = ptx.Select(e.across, b.thread.ShrC(log2(panel)), b.thread.AndC(members-1))
	if !v.Relay {
		for first := range k.Stride(from, to, k.Int(panel)) {
			// A thread reads back only what it wrote itself.
			e.solvePanel(first, func(q, _ ptx.Int) field.Num[F] { return e.x.At(e.place(q)) }, func(ptx.Int, field.Num[F]) {})
		}
		return
	}
	r := newRelay(b)
	for range kit.Blocks(k, to.AddC(panel-1).DivC(panel)) {
		e.solvePanel(r.ticket().MulC(panel), r.await, r.publish)
	}
}

// place returns the element of x that unknown p is.
func (e equations[F]) place(p ptx.Int) ptx.Int {
	return ptx.Select(e.backward, e.lines.Count.SubC(1).Sub(p), p)
}

// coefficient reads that of unknown q in equation p, and says whether there is one.
func (e equations[F]) coefficient(p, q ptx.Int) (field.Num[F], ptx.Bool) {
	held := p.Lt(e.lines.Count).And(q.Le(p)).And(p.Sub(q).Le(e.reach))
	line, position := e.place(ptx.Select(e.across, q, p)), e.place(ptx.Select(e.across, p, q))
	return e.a.At(orFirst(held, e.lines.Start(line).Add(position))).ConjIf(e.conj), held
}

// solvePanel finds the unknowns from first on. It fetches each earlier one, saying how
// many panels lie between, and publishes its own.
func (e equations[F]) solvePanel(first ptx.Int, fetch func(q, between ptx.Int) field.Num[F], publish func(p ptx.Int, x field.Num[F])) {
	k, p, mine := e.K, first.Add(e.row), first.Add(e.thread)
	exists := e.leads.And(mine.Lt(e.lines.Count))

	// What depends on no earlier panel is read before waiting for any.
	value := field.NewVar(e.Const(0))
	k.If(exists, func() { value.Set(e.x.At(e.place(mine))) })
	for c := 0; c < panel; c += members {
		a, _ := e.coefficient(p, first.Add(e.member).AddC(c))
		e.triangle.Set(e.row.MulC(pitch).Add(e.member).AddC(c), a)
	}

	sum := field.NewVar(e.Const(0))
	for start := range k.Stride(first.Sub(e.reach).Max(e.subtracted).AndC(-panel), first, k.Int(panel)) {
		var a [panel / members]field.Num[F]
		var held [panel / members]ptx.Bool
		for c := range a {
			a[c], held[c] = e.coefficient(p, start.Add(e.member).AddC(c*members))
		}
		k.Barrier()
		k.If(e.leads, func() { e.known.Set(e.thread, fetch(start.Add(e.thread), first.Sub(start).DivC(panel).SubC(1))) })
		k.Barrier()
		for c := range a {
			addIf(held[c], sum, a[c], e.known.At(e.member.AddC(c*members)))
		}
	}
	e.sums.Set(e.member.MulC(pitch).Add(e.row), sum.Get())
	k.Barrier()
	k.If(e.leads, func() {
		for m := range members {
			value.Set(value.Get().Sub(e.sums.At(e.thread.AddC(m * pitch))))
		}
	})

	e.substitute(value, e.lines.Count.Sub(first).MinC(panel))
	k.If(exists, func() {
		publish(mine, value.Get())
		e.x.Set(e.place(mine), value.Get())
	})
	k.Barrier()
}

// substitute solves the first n equations of the diagonal tile. Their leaders' values
// go from being the right-hand sides to being the unknowns.
func (e equations[F]) substitute(value field.Var[F], n ptx.Int) {
	k, row := e.K, e.thread.AndC(panel-1)
	steps := func(divide bool, broadcast func(q ptx.Int) field.Num[F]) func() {
		return func() {
			for q := range k.Range(n) {
				a, pivot := e.triangle.At(row.MulC(pitch).Add(q)), e.triangle.At(q.MulC(pitch+1))
				x := broadcast(q)
				if divide {
					x = x.Div(pivot)
				}
				held := row.Gt(q).And(row.Sub(q).Le(e.reach)).And(row.Lt(n))
				value.Set(field.Select(held, a.Neg().MulAdd(x, value.Get()), field.Select(row.Eq(q), x, value.Get())))
			}
		}
	}
	solve := func(broadcast func(q ptx.Int) field.Num[F]) {
		k.If(e.unit, steps(false, broadcast)).Else(steps(true, broadcast))
	}
	if e.warps {
		k.If(e.leads, func() {
			solve(func(q ptx.Int) field.Num[F] {
				return value.Get().Map(func(x ptx.Val[F]) ptx.Val[F] { return ptx.Shuffle(x, q) })
			})
		})
		return
	}
	solve(func(q ptx.Int) field.Num[F] {
		k.If(e.thread.Eq(q), func() { e.known.Set(q, value.Get()) })
		k.Barrier()
		return e.known.At(q)
	})
}
