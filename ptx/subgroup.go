package ptx

import (
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

const warpSize = 32

// Lane returns the thread's position in its subgroup, which NVIDIA calls a warp.
//
// This and the other subgroup operations need [FeatureSubgroups], and a block
// of whole subgroups. Every lane must take part in those that exchange values,
// and a shuffle's lane, mask or distance is from 0 to below the subgroup's size.
func (k *Builder) Lane() Int { return k.builtin(ir.Lane, 0) }

// SubgroupIdx returns the subgroup's position in its block.
func (k *Builder) SubgroupIdx() Int { return k.builtin(ir.SubgroupIdx, 0) }

// SubgroupSize returns the number of lanes, a power of two that varies by device.
func (k *Builder) SubgroupSize() Int { return k.builtin(ir.SubgroupSize, 0) }

// SubgroupBarrier is [Builder.Barrier] for one subgroup.
func (k *Builder) SubgroupBarrier() { k.do(ir.OpSubgroupBarrier, nil) }

func shuffle[T dtype.Number](mode ir.Shuffle, x Val[T], n Int) Val[T] {
	return compute[T](x.k, ir.OpShuffle, mode, x.use(), word(n))
}

// Shuffle returns the x of the given lane.
func Shuffle[T dtype.Number](x Val[T], lane Int) Val[T] { return shuffle(ir.ShuffleIdx, x, lane) }

// ShuffleXor returns the x of the lane whose number is this one's xor mask.
func ShuffleXor[T dtype.Number](x Val[T], mask Int) Val[T] { return shuffle(ir.ShuffleXor, x, mask) }

// ShuffleUp returns the x of the lane n below this one, or its own x if there is none.
func ShuffleUp[T dtype.Number](x Val[T], n Int) Val[T] { return shuffle(ir.ShuffleUp, x, n) }

// ShuffleDown returns the x of the lane n above this one, or its own x if there is none.
func ShuffleDown[T dtype.Number](x Val[T], n Int) Val[T] { return shuffle(ir.ShuffleDown, x, n) }

// SubgroupAny reports whether cond holds in any lane.
func SubgroupAny(cond Bool) Bool { return cond.unary(ir.OpAny) }

// SubgroupAll reports whether cond holds in every lane.
func SubgroupAll(cond Bool) Bool { return cond.unary(ir.OpAll) }

// Ballot returns a bit for each lane in which cond holds. It needs [FeatureWarp32].
func Ballot(cond Bool) Val[uint32] { return compute[uint32](cond.k, ir.OpBallot, nil, cond.use()) }

func reduce[T dtype.Number](op ir.Op, x Val[T]) Val[T] {
	return compute[T](x.k, ir.OpSubgroupReduce, ir.Reduce(op), x.use())
}

// SubgroupSum gives every lane the sum of all the lanes' x, added in a fixed order.
func SubgroupSum[T dtype.Number](x Val[T]) Val[T] { return reduce(ir.OpAdd, x) }

// SubgroupMin gives every lane the least of all the lanes' x.
func SubgroupMin[T dtype.Number](x Val[T]) Val[T] { return reduce(ir.OpMin, x) }

// SubgroupMax gives every lane the greatest of all the lanes' x.
func SubgroupMax[T dtype.Number](x Val[T]) Val[T] { return reduce(ir.OpMax, x) }
