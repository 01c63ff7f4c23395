// Package pass rewrites kernels for a target. Each pass is small and knows no
// target; a printer lists the ones that it needs.
package pass

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Pass rewrites a kernel in place.
type Pass func(*ir.Kernel)

// Lower returns a copy of k made ready for a printer: specialised for the
// variant, rewritten by the target's passes, tidied and verified again.
func Lower(k *ir.Kernel, v ir.Variant, target ...Pass) (*ir.Kernel, error) {
	k = ir.Clone(k)
	settleIEEE(k, !v.Inexact)
	if v.Unaligned {
		splitVectors(k)
	}
	forwardVars(k)
	simplify(k) // before the width is fixed: only Index is known not to overflow
	fixIndexWidth(k, v.Wide || k.Wide)
	for _, p := range target {
		p(k)
	}
	simplify(k)
	shareValues(k)
	removeDead(k)
	if err := ir.Verify(k); err != nil {
		return nil, fmt.Errorf("internal error after lowering: %w", err)
	}
	return k, nil
}

// A rule may replace an instruction: it emits others, and returns the values
// that stand for the results. To keep the instruction it returns nil.
type rule func(e *ir.Emitter, in *ir.Instr) []*ir.Value

// one is a rule's answer for an instruction with one result, or nil to keep it.
func one(v *ir.Value) []*ir.Value {
	if v == nil {
		return nil
	}
	return []*ir.Value{v}
}

// rewrite applies r to each instruction in order, and again to whatever r emits.
func rewrite(k *ir.Kernel, r rule) {
	w := rewriter{r, renames{}}
	w.block(k.Body)
}

type rewriter struct {
	rule rule
	renames
}

func (w rewriter) block(b *ir.Block) {
	old := b.Instrs
	b.Instrs = make([]*ir.Instr, 0, len(old))
	for _, in := range old {
		w.instr(b, in)
	}
}

func (w rewriter) instr(b *ir.Block, in *ir.Instr) {
	w.apply(in)
	var emitted ir.Block
	results := w.rule(&ir.Emitter{Block: &emitted, Pos: in.Pos}, in)
	if results == nil {
		for _, inner := range in.Blocks {
			w.block(inner)
		}
		b.Instrs = append(b.Instrs, in)
		return
	}
	for _, next := range emitted.Instrs {
		w.instr(b, next)
	}
	w.add(in.Results, results)
}

// renames maps the results of removed instructions to the values that stand for them.
type renames map[*ir.Value]*ir.Value

func (r renames) add(old, now []*ir.Value) {
	for i, v := range old {
		r[v] = r.of(now[i])
	}
}

func (r renames) of(v *ir.Value) *ir.Value {
	if now, ok := r[v]; ok {
		return now
	}
	return v
}

func (r renames) apply(in *ir.Instr) {
	for i, a := range in.Args {
		in.Args[i] = r.of(a)
	}
}
