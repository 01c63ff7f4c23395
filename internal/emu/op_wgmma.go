package emu

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/emu/syntax"
)

const (
	groupWarps = 4  // in a warpgroup
	warpRows   = 16 // of a wgmma's 64, for each warp
)

// warpgroup is four warps that issue wgmma together.
type warpgroup struct {
	next    *wgmmaInstr // the instruction that some have reached
	arrived int
	agent   int // completes its products
}

func (g *warpgroup) describe(*warp) string {
	return fmt.Sprintf("for their warpgroup, of whose %d warps %d have come", groupWarps, g.arrived)
}

// wgmmaInstr is a decoded wgmma.mma_async.
type wgmmaInstr struct {
	productShape
	sums                   accumulator
	fragment               []slot // A, if it is in registers
	descA, descB           slot
	accumulate             predicate
	negate                 bool
	transposeA, transposeB bool
}

// product is a wgmma in flight. It is computed when the first of its warps waits for it.
type product struct {
	*wgmmaInstr
	warps      []*warp
	a, b       sharedMatrix
	fromRegs   []float64 // A, if it came from registers
	accumulate bool
	held       access
	agent      int
	done       bool
	doneAt     uint32
}

// productQueue is the products that a warp has not waited for.
type productQueue = queue[*product]

func (d *decoder) needsWarpgroups() {
	if !d.module.wgmma {
		d.failf("it needs the target sm_90a")
	}
}

func wgmma(d *decoder) exec {
	d.needsWarpgroups()
	d.syncAligned()
	switch d.required("mma_async fence commit_group wait_group") {
	case "fence":
		d.arity(0)
		return wholeWarp(func(*warp) {})
	case "commit_group":
		d.arity(0)
		return wholeWarp(func(w *warp) { w.products.commit() })
	case "wait_group":
		n := d.groupCount()
		return wholeWarp(func(w *warp) { w.awaitProducts(n) })
	}
	p := d.productShape()
	integer := p.sum.format == nil
	if p.m != groupWarps*warpRows || p.k*p.a.bits != 256 || p.a.format == f64 ||
		p.n < 8 || p.n > 256 || p.n%8 != 0 || integer && p.n > 32 && p.n%16 != 0 {
		d.failf("the shape is not one for .%s", p.a.name)
	}
	op := &wgmmaInstr{productShape: p}
	sums := d.vector(d.operand(0), registersFor(warpRows, p.n, p.sum), p.sum.register(), d.register)
	op.sums = accumulator{p.sum, sums, p.n, integer && d.has("satfinite")}
	if a := d.operand(1); a.Kind == syntax.Vector {
		op.fragment = d.vector(a, 4, b32, d.source)
	} else {
		op.descA = d.source(a, b64)
	}
	op.descB, op.accumulate = d.source(d.operand(2), b64), d.predicate(d.operand(3))
	d.wgmmaFlags(op)
	return wholeWarp(op.arrive)
}

// wgmmaFlags decodes the immediate operands: floats have two signs, and 16-bit
// ones a transposition for each operand in shared memory.
func (d *decoder) wgmmaFlags(op *wgmmaInstr) {
	n := 4
	next := func(lo int) int {
		n++
		return d.immediate(d.operand(n-1), lo, 1)
	}
	if op.sum.format != nil {
		sign := next(-1) * next(-1)
		if op.negate = sign < 0; sign == 0 {
			d.failf("a scale must be 1 or -1")
		}
	}
	if op.a.bits == 16 {
		op.transposeA = op.fragment == nil && next(0) == 1
		op.transposeB = next(0) == 1
	}
	d.arity(n)
}

// arrive holds a warp until the last of its warpgroup comes, which issues for all.
func (op *wgmmaInstr) arrive(w *warp) {
	index := w.index / groupWarps
	if index >= len(w.block.warpgroups) {
		w.faultf(Illegal, 0, "it needs a whole warpgroup of 128 threads")
	}
	g := &w.block.warpgroups[index]
	if g.arrived > 0 && g.next != op {
		w.faultf(Illegal, 0, "other warps of the warpgroup are at a different wgmma")
	}
	g.next = op
	if g.arrived++; g.arrived < groupWarps {
		w.wait(g)
		return
	}
	if g.arrived = 0; g.agent == 0 {
		g.agent = w.cluster.order.newAgent()
	}
	p := op.issue(w, w.block.warps[index*groupWarps:][:groupWarps])
	p.agent = g.agent
	for _, member := range p.warps {
		member.waiting = nil
		member.products.ops = append(member.products.ops, p)
	}
}

func (op *wgmmaInstr) issue(w *warp, warps []*warp) *product {
	p := &product{wgmmaInstr: op, warps: warps, accumulate: w.test(op.accumulate) != 0}
	p.b = w.locateMatrix(uniformDescriptor(warps, op.descB), op.n, op.transposeB)
	if op.fragment == nil {
		p.a = w.locateMatrix(uniformDescriptor(warps, op.descA), op.m, op.transposeA)
	} else {
		p.fromRegs = make([]float64, op.m*op.k)
		for i, member := range warps {
			op.a.readFragment(member, op.fragment, p.fromRegs[i*warpRows*op.k:][:warpRows*op.k], op.k)
		}
	}
	p.held = w.stamp(plainRead, 0)
	if w.cluster.order != nil {
		p.holdOperands(w)
	}
	return p
}

func uniformDescriptor(warps []*warp, s slot) uint64 {
	desc := warps[0].regs[s][0]
	for _, w := range warps {
		for l, x := range w.regs[s] {
			if x != desc {
				w.faultf(Illegal, l, "its matrix descriptor is %#x, but the warpgroup's first thread has %#x", x, desc)
			}
		}
	}
	return desc
}

// holdOperands checks that each warp may read what it needs: all of B, and its own rows of A.
func (p *product) holdOperands(issuer *warp) {
	b, share := issuer.block, len(p.a.pieces)/groupWarps
	for i, w := range p.warps {
		var checked access
		for _, pieces := range [][]int32{p.a.pieces[i*share:][:share], p.b.pieces} {
			for _, offset := range pieces {
				w.mustBeFenced(b.piece(offset), 0, &checked)
			}
		}
	}
	p.held.pending = true
	p.eachPiece(func(e extent) { issuer.cluster.order.record(e, &p.held) })
}

func (p *product) eachPiece(f func(extent)) {
	for _, pieces := range [][]int32{p.a.pieces, p.b.pieces} {
		for _, offset := range pieces {
			f(p.warps[0].block.piece(offset))
		}
	}
}

func (w *warp) awaitProducts(keep int) {
	due := w.products.due(keep)
	for _, p := range due {
		if !p.done {
			p.compute(w.cluster)
		}
	}
	if w.cluster.order != nil && len(due) > 0 {
		last, ended := due[len(due)-1], &clock{}
		ended.at(last.agent).seen = last.doneAt
		w.learn(fullMask, acquireRelease, ended)
	}
	w.products.retire(keep)
}

func (p *product) compute(c *cluster) {
	t, b, in := &c.tiles, p.warps[0].block, p.wgmmaInstr
	t.resize(p.m, p.n, p.k)
	copy(t.a, p.fromRegs)
	p.a.read(b, in.a, t.a, p.k)
	p.b.read(b, in.b, t.b, p.k)
	if p.negate {
		for i := range t.a {
			t.a[i] = -t.a[i]
		}
	}
	if p.accumulate {
		for i, w := range p.warps {
			p.sums.read(w, t.c[i*warpRows*p.n:])
		}
	} else {
		clear(t.c)
	}
	t.multiply(p.n, p.k)
	for i, w := range p.warps {
		p.sums.write(w, t.c[i*warpRows*p.n:])
	}
	if p.done = true; c.order != nil {
		p.doneAt = c.order.tick()
		p.eachPiece(func(e extent) { c.order.settle(e, p.held, p.agent, p.doneAt) })
	}
}

// watchAsyncRegisters wraps an instruction that touches the accumulators of some
// wgmma, or writes its A, in a check that it is not in flight.
func (d *decoder) watchAsyncRegisters(run exec) exec {
	var watched []slot
	for i, sym := range slices.Concat(d.writes, d.reads) {
		if sym.accumulator || sym.fragment && i < len(d.writes) {
			watched = append(watched, sym.slot)
		}
	}
	if watched == nil || d.opcode == "wgmma" {
		return run
	}
	return func(w *warp, m mask) {
		for _, p := range w.products.ops {
			uses := func(s slot) bool { return slices.Contains(p.sums.regs, s) || slices.Contains(p.fragment, s) }
			if w.cluster.shape.checks && slices.ContainsFunc(watched, uses) {
				panic(w.fault(MissingWait, m.first(), "it touches a register of a wgmma that is still in flight; "+
					"put wgmma.commit_group and wgmma.wait_group first").after(w.site(m.first(), int(p.held.pc))))
			}
		}
		run(w, m)
	}
}
