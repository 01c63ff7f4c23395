package batched

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// op is what a kernel does.
type op uint8

const (
	cholesky op = iota
	lu
	qr
	solveCholesky
	solveLU
	solveQR
	formQ
	eigen
	svd
	svdWithoutV
)

func (o op) String() string {
	return [...]string{"cholesky", "lu", "qr", "cholesky_solve", "lu_solve", "qr_solve", "form_q", "eigen", "svd", "svd_without_v"}[o]
}

func (o op) readsFactors() bool { return solveCholesky <= o && o <= formQ }
func (o op) rotates() bool      { return o >= eigen }
func (o op) hasB() bool         { return o.readsFactors() || o == svd }
func (o op) hasList() bool      { return o == qr || o >= solveQR }

// arguments are a launch's. Each op takes those that [declare] has for it.
type arguments struct {
	a, b           Batch
	list           dense.Matrix // tau, or the values
	pivots, status memory.Buffer[int32]
	upper          bool // eigen reads that triangle
	vectors        bool // rotations leave their columns in a
	signed         bool // formQ gives each column the sign of R's diagonal
}

// variant is a kernel. Without a class, it is the portable one.
type variant struct {
	op              op
	t               dense.Type
	class, warps    int // lanes in a team; warps in a block
	redux, shuffles bool
}

func (v variant) Name() (string, dense.Type) {
	name := "batched_" + v.op.String()
	if v.class > 0 {
		name += fmt.Sprint("_", v.class)
	}
	return name, v.t
}

func (v variant) Single(f field.Field[float32]) { build(f, v) }
func (v variant) Double(f field.Field[float64]) { build(f, v) }

func build[F field.Real](f field.Field[F], v variant) {
	if v.class == 0 {
		buildBlocks(declare(f, v))
	} else {
		buildTeams(declare(f, v))
	}
}

const defaultWarps = 2

func (c *Call) choose(o op, a Batch) variant {
	v, device, order := variant{op: o, t: a.Type}, c.Stream.Context().Device(), max(a.Rows, a.Cols, 4)
	if c.Portable || order > kernel.WarpSize || !device.Features.Has(kernel.Warps|ptx.FeatureInt64) || a.Count > device.MaxGrid[0] {
		return v
	}
	v.class, v.warps = 1<<bits.Len(uint(order-1)), cmp.Or(c.Warps, defaultWarps)
	v.redux = v.class == kernel.WarpSize && device.Features.Has(ptx.FeatureInlinePTX|ptx.FeatureAsyncCopy) // both came with sm_80
	v.shuffles = c.Shuffles && o == lu
	return v
}

// run enqueues a kernel, unless a step has failed.
func (c *Call) run(o op, args arguments) {
	if c.job.Err != nil {
		return
	}
	a := args.a
	v, grid := c.choose(o, a), kit.Grid(c.Stream, a.Count)
	var work dense.Matrix
	if v.class > 0 {
		grid = launch.Grid(kit.CeilDiv(a.Count, v.warps*kernel.WarpSize/v.class))
	} else if o.rotates() {
		blocks := min(a.Count, 16*max(c.Stream.Context().Device().Processors, 1))
		grid, work = launch.Grid(blocks), c.job.Matrix(a.Type, a.Rows+a.Cols+1, blocks*a.Cols)
	}
	c.job.Do(func() error {
		call := kernel.With(a.Matrix).Ints(a.Step, a.Count, flags(a.Conjugated, args.upper, args.vectors, args.signed))
		if o.hasB() {
			call.Matrices(args.b.Matrix).Ints(args.b.Step)
		}
		if o.hasList() {
			call.Numbers(args.list)
		}
		if o == lu || o == solveLU {
			call.Words(args.pivots)
		}
		if o != formQ {
			call.Words(args.status)
		}
		if o.rotates() {
			tolerance, sweeps := c.convergence(a)
			if call.Reals(tolerance).Ints(sweeps); v.class == 0 {
				call.Matrices(work)
			}
		}
		return call.Run(c.Stream, v, grid)
	})
}

func flags(set ...bool) (word int) {
	for bit, on := range set {
		if on {
			word |= 1 << bit
		}
	}
	return word
}

// params are [arguments] in a kernel.
type params[F field.Real] struct {
	field.Field[F]
	variant
	a, b                               matrix[F]
	list                               field.Array[F]
	pivotsIn                           ptx.In[int32]
	pivots, status                     ptx.Out[int32]
	count, sweeps                      ptx.Int
	conjugated, upper, vectors, signed ptx.Bool
	tolerance                          ptx.Val[F]
	work                               kernel.Matrix[F]
}

func declare[F field.Real](f field.Field[F], v variant) params[F] {
	k, o, p := f.K, v.op, params[F]{Field: f, variant: v}
	batch := func(m kernel.Matrix[F]) matrix[F] { return matrix[F]{m, kernel.Int(k), k.Int(0)} }
	if o.readsFactors() {
		p.a = batch(kernel.In(f))
	} else {
		p.a = batch(kernel.InOut(f))
	}
	p.count = kernel.Int(k)
	word := kernel.Int(k)
	for bit, flag := range []*ptx.Bool{&p.conjugated, &p.upper, &p.vectors, &p.signed} {
		*flag = word.AndC(1 << bit).NeC(0)
	}
	if o.hasB() {
		p.b = batch(kernel.InOut(f))
	}
	switch {
	case o.hasList() && o.readsFactors():
		p.list = f.In()
	case o.hasList():
		p.list = f.InOut()
	case o == lu:
		p.pivots = ptx.Param[ptx.Out[int32]](k)
	case o == solveLU:
		p.pivotsIn = ptx.Param[ptx.In[int32]](k)
	}
	if o != formQ {
		p.status = ptx.Param[ptx.Out[int32]](k)
	}
	if o.rotates() {
		if p.tolerance, p.sweeps = kernel.Real(f), kernel.Int(k); v.class == 0 {
			p.work = kernel.InOut(f)
		}
	}
	return p
}

// of returns the parameters with one item's matrices.
func (p params[F]) of(item ptx.Int) params[F] {
	if p.a.base = item.Mul(p.a.step); p.op.hasB() {
		p.b.base = item.Mul(p.b.step)
	}
	return p
}

// matrix is one item of a batch, in a kernel.
type matrix[F field.Real] struct {
	kernel.Matrix[F]
	step, base ptx.Int
}

func (m matrix[F]) At(i, j ptx.Int) field.Num[F]     { return m.Data.At(m.place(i, j)) }
func (m matrix[F]) Set(i, j ptx.Int, x field.Num[F]) { m.Data.Set(m.place(i, j), x) }
func (m matrix[F]) place(i, j ptx.Int) ptx.Int       { return m.base.Add(i.Mul(m.Down)).Add(j.Mul(m.Across)) }

// order returns the length of the diagonal.
func (m matrix[F]) order() ptx.Int { return m.Rows.Min(m.Cols) }

func (m matrix[F]) T() matrix[F] {
	m.Rows, m.Cols, m.Down, m.Across = m.Cols, m.Rows, m.Across, m.Down
	return m
}

// lower returns the view of a square matrix whose lower triangle is the one to read.
func (m matrix[F]) lower(upper ptx.Bool) matrix[F] {
	m.Down, m.Across = ptx.Select(upper, m.Across, m.Down), ptx.Select(upper, m.Down, m.Across)
	return m
}

// symmetric reads an element from the lower triangle.
func (m matrix[F]) symmetric(i, j ptx.Int) field.Num[F] { return m.At(i.Max(j), i.Min(j)) }
