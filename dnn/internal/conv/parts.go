package conv

import (
	"math"
	"math/bits"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// parts returns into how many to cut the sums of the weights' gradient, which are few and
// long. Whole, they are so many jobs of so many steps; each part adds an overhead in steps.
func (p *Problem) parts(s *driver.Stream, jobs, resident, steps, overhead int) int {
	slots := s.Context().Device().Processors * resident
	room := (p.X.Len() + p.Y.Len()) * p.X.Data.Type.Size() / 2 / (p.W.Len() * view.Float32.Size())
	best, least := 1, math.MaxInt
	for turns := range 5 {
		n := max(1, min(turns*slots/jobs, room, steps))
		if cost := kit.CeilDiv(n*jobs, slots) * (kit.CeilDiv(steps, n) + overhead); cost < least {
			best, least = n, cost
		}
	}
	return best
}

// inParts has sum write float32 sums as [part, filter, depth], and adds the parts into W in a fixed order.
func inParts(s *driver.Stream, p *Problem, parts int, sum func(partial view.Array) error) error {
	partial, err := view.Scratch(s, view.Float32, parts*p.W.Len())
	if err != nil {
		return err
	}
	defer partial.Close()
	if err := sum(partial); err != nil {
		return err
	}
	w := p.W
	if channelsInner(&p.X) {
		w = w.Permute(outer, space, space+1, space+2, channel)
	}
	shift := max(3, bits.Len(blockThreads-1)-bits.Len(uint((parts-1)/partsEach)))
	call := kernel.NewCall()
	w.Data.Pass(call.Args)
	partial.Pass(call.Args)
	call.AddInts(w.Strides[:rank]...)
	call.AddDivisors(w.Shape[1:rank]...)
	call.AddInts(w.Len(), parts, shift)
	return call.Run(s, kernel.Of(adder{w.Data.Type}), kit.Grid(s, kit.CeilDiv(w.Len(), 1<<shift)))
}

// partsEach is how many parts a thread adds before others are called to help.
const partsEach = 16

// adder's blocks each take 2^shift weights at a time, and share their parts among the threads.
type adder struct{ weights view.Type }

func (a adder) Name() string { return "conv_add_parts_" + a.weights.String() }

func (a adder) Define(k *ptx.Builder) {
	k.SetBlock(blockThreads)
	w, partial, strides := kernel.InOut(k, a.weights), kernel.In(k, view.Float32), kernel.Ints(k, rank)
	sizes := kernel.NewDivisors(k, rank-1)
	count, parts, shift := kernel.Int(k), kernel.Int(k), kernel.Int(k)
	thread, width, folder := k.ThreadIdx().X, k.Int(1).Shl(shift), newFolder(k, 1)
	k.EndPrologue()
	for block := range kit.Blocks(k, count.Add(width).SubC(1).Shr(shift)) {
		n, sum := block.Shl(shift).Add(thread.And(width.SubC(1))), kernel.Vars(k, 1, 0)
		for part := range k.Stride(thread.Shr(shift), parts, k.Int(blockThreads).Shr(shift)) {
			sum[0].Set(sum[0].Get().Add(partial.At(part.Mul(count).Add(n.Min(count.SubC(1))))))
		}
		folder.fold(sum, width)
		k.If(thread.Lt(width).And(n.Lt(count)), func() { w.Store(kernel.Offset(unravel(n, sizes...), strides), sum[0].Get()) })
	}
}

// folder adds the sums of a block's threads in a tree, a batch of them at a time.
type folder struct {
	k      *ptx.Builder
	shared ptx.Shared[float32]
	batch  int
}

func newFolder(k *ptx.Builder, batch int) folder {
	return folder{k, ptx.NewShared[float32](k, batch*blockThreads), batch}
}

// fold gives each of the first width threads the totals of every width-th, which is a power of two.
func (f folder) fold(sums []ptx.Var[float32], width ptx.Int) {
	k, thread := f.k, f.k.ThreadIdx().X
	for batch := range slices.Chunk(sums, f.batch) {
		half := ptx.NewVar(k.Int(blockThreads / 2))
		for range k.While(func() ptx.Bool { return half.Get().Ge(width) }) {
			// Each round has its own part of the memory, so one barrier is enough.
			k.If(thread.Ge(half.Get()).And(thread.Lt(half.Get().MulC(2))), func() {
				for i, sum := range batch {
					f.shared.Set(thread.AddC(i*blockThreads), sum.Get())
				}
			})
			k.Barrier()
			k.If(thread.Lt(half.Get()), func() {
				for i, sum := range batch {
					sum.Set(sum.Get().Add(f.shared.At(thread.Add(half.Get()).AddC(i * blockThreads))))
				}
			})
			half.Set(half.Get().ShrC(1))
		}
		k.Barrier()
	}
}
