package wgsl_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/oxicuda-go/oxicuda/ptx"
)

const walkers = 8

// maze builds random control flow that keeps the builder's rule for barriers,
// mostly in ways that no compiler can prove.
type maze struct {
	*ptx.Builder
	seed   uint64
	random *rand.Rand // made afresh from seed in each block, as a loop's body is built twice
	shared ptx.Shared[uint32]
	// Both record the path taken. common is the same in every thread.
	own, common ptx.Var[uint32]
	never       ptx.Bool
}

// freedom is what the code at one place in a maze may do.
type freedom struct {
	apart           bool // threads may be on different paths, so no barrier is reached
	breaks, returns bool
}

func (m maze) step(v ptx.Var[uint32]) ptx.Val[uint32] {
	v.Set(v.Get().MulC(0x9e3779b1).AddC(m.random.Uint32()))
	return v.Get().ShrC(30)
}

// dice returns a number below four, on which threads agree unless they are apart.
func (m maze) dice(f freedom) ptx.Val[uint32] {
	if f.apart {
		return m.step(m.own)
	}
	return m.step(m.common)
}

func (m maze) block(depth int, f freedom) {
	m.random = rand.New(rand.NewPCG(m.seed, uint64(depth)))
	for range 2 + m.random.IntN(2) {
		m.seed = m.random.Uint64()
		m.step(m.own)
		switch choice := m.random.IntN(8); {
		case choice < 2 && depth > 0:
			m.If(m.dice(f).LtC(2), func() { m.block(depth-1, f) }).Else(func() { m.block(0, f) })
		case choice < 4 && depth > 0:
			for range m.Range(ptx.Convert[int](m.dice(f))) {
				m.block(depth-1, freedom{f.apart, true, f.returns})
			}
		case choice == 4 && f.breaks:
			m.If(m.dice(f).EqC(0), m.Break)
		case choice == 5 && f.returns:
			m.If(m.dice(f).EqC(0).And(m.dice(f).LtC(2)), m.Return)
		case f.apart:
			m.If(m.never, m.Barrier)
		case choice == 6 && depth > 0:
			m.block(depth-1, freedom{apart: true})
		default:
			m.shared.Set(m.ThreadIdx().X, m.own.Get())
			m.Barrier()
			m.own.Set(m.own.Get().Xor(m.shared.At(m.ThreadIdx().X.AddC(1).RemC(walkers)).ShrC(1)))
			m.Barrier()
		}
	}
}

func TestRandomBarriers(t *testing.T) {
	const blocks = 4
	p := openPair(t)
	for seed := range uint64(18) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			body := func(k *ptx.Builder, out ptx.InOut[uint32], seeds ptx.In[uint32]) {
				i, first := k.GlobalIdx().X, seeds.At(k.BlockIdx().X)
				m := maze{Builder: k, shared: ptx.NewShared[uint32](k, walkers), own: ptx.NewVar(out.At(i)), common: ptx.NewVar(first), never: first.EqC(0)}
				for part, f := range []freedom{{returns: true}, {apart: true, returns: true}} {
					m.seed = seed<<1 | uint64(part)
					m.block(3-part, f)
					out.Set(i, m.own.Get())
				}
			}
			r := run{body: body, grid: row(blocks), block: row(walkers), memory: [][]uint32{noise(blocks * (walkers + 1))}}
			r.views = []view{{0, 4 * blocks, 4 * blocks * walkers}, {0, 0, 4 * blocks}}
			if seed%3 == 0 { // the seeds get a binding that is only read, so what comes of them is provably uniform
				r.memory, r.views = [][]uint32{noise(blocks * walkers), noise(blocks)}, nil
			}
			p.agree(t, r)
		})
	}
}
