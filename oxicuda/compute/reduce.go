package compute

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{reduceKernel(backend.Sum, backend.Float32, backend.BFloat16), broadcastKernel(backend.Add, backend.Float32, 2)}
	})
}

const (
	inFlight  = 4  // loads that a thread issues together
	perThread = 64 // the most elements that it combines in a row, which bounds a sum's error
)

// reduction combines [outer, n, inner] into [outer, inner], and divides the totals.
// Its op is not Mean.
type reduction struct {
	op                    backend.ReduceOp
	outer, inner, divisor int
}

// run gives each total to a team of threads in one block. If that leaves each thread
// too much, several teams each take a part, and their results are reduced in turn.
// The order of the sums depends only on the shape.
func (r reduction) run(s *driver.Stream, y, x array, n int) error {
	abreast := min(floorPowerOfTwo(r.inner), 32) // teams that interleave, so that neighbouring threads read neighbours
	team := min(floorPowerOfTwo(kit.CeilDiv(n, inFlight)), threads/abreast)
	parts := kit.CeilDiv(n, team*perThread)
	results := r.outer * parts * r.inner
	pass := func(into array, divisor int) error {
		return launch.Run(s, reduceKernel(r.op, into.typ, x.typ), kit.Grid(s, kit.CeilDiv(results, threads/team)),
			results, parts, n, r.inner, team, abreast, float32(divisor), into.buffer, x.buffer)
	}
	if parts == 1 {
		return pass(y, r.divisor)
	}
	scratch, err := memory.Scratch[float32](s, results)
	if err != nil {
		return err
	}
	defer scratch.Close()
	partial := array{backend.Float32, scratch}
	if err := pass(partial, 1); err != nil {
		return err
	}
	return r.run(s, y, partial, parts)
}

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

// reduceKernel reduces [outer, n, inner] to the results [outer, parts, inner]. Every
// thread has an element to start from, so it needs no identity, which for an extremum
// would be an infinity.
func reduceKernel(op backend.ReduceOp, to, from backend.Type) *ptx.Kernel {
	type key [3]any
	return kit.Cached(key{op, to, from}, func() *ptx.Kernel {
		combine := binary[[...]backend.BinaryOp{backend.Sum: backend.Add, backend.Max: backend.Maximum, backend.Min: backend.Minimum}[op]]
		name := fmt.Sprintf("compute.reduce.%v.%v.%v", op, from, to)
		return ptx.Define(name, func(k *ptx.Builder, results, parts, n, inner, team, abreast ptx.Int, divisor float) {
			set, x := kinds[to].output(k), kinds[from].input(k)
			k.SetBlock(threads)
			totals, thread, teams := ptx.NewShared[float32](k, threads), k.ThreadIdx().X, k.Int(threads).Div(team)
			member := thread.Div(abreast).Rem(team)
			own := thread.Div(abreast.Mul(team)).Mul(abreast).Add(thread.Rem(abreast))

			for first := range k.Stride(k.BlockIdx().X.Mul(teams), results, k.GridDim().X.Mul(teams)) {
				result := first.Add(own).Min(results.SubC(1)) // spare teams repeat the last
				row := result.Div(inner)
				base := row.Div(parts).Mul(n).Mul(inner).Add(result.Rem(inner))
				at := func(i ptx.Int) float { return x(base.Add(i.Mul(inner))) }
				start, step := row.Rem(parts).Mul(team).Add(member), parts.Mul(team)

				total := ptx.NewVar(at(start))
				for i := range k.Stride(start.Add(step), n, step.MulC(inFlight)) {
					var items [inFlight]float
					for j := range items {
						items[j] = at(i.Add(step.MulC(j)).Min(n.SubC(1)))
					}
					for j, item := range items {
						total.Set(ptx.Select(i.Add(step.MulC(j)).Lt(n), combine(total.Get(), item), total.Get()))
					}
				}

				half := ptx.NewVar(team.ShrC(1))
				for range k.While(func() ptx.Bool { return half.Get().GtC(0) }) {
					totals.Set(thread, total.Get())
					k.Barrier()
					k.If(member.Lt(half.Get()), func() { total.Set(combine(total.Get(), totals.At(thread.Add(half.Get().Mul(abreast))))) })
					k.Barrier()
					half.Set(half.Get().ShrC(1))
				}
				k.If(member.EqC(0).And(first.Add(own).Lt(results)), func() {
					// Without IEEE rounding, even a division by one may be inexact.
					set(result, ptx.Select(divisor.EqC(1), total.Get(), total.Get().Div(divisor)))
				})
			}
		})
	})
}
