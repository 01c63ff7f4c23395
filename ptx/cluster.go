package ptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

// maxCluster is the largest cluster that every GPU with clusters can run.
const maxCluster = 8

// SetCluster groups each n blocks that are neighbours along x into a cluster:
// they run at the same time, and reach each other's shared memory. Clusters
// need [FeatureClusters].
func (k *Builder) SetCluster(n int) {
	k.kernel.Cluster = int(k.count("a cluster's size", n, 1, maxCluster))
}

// ClusterRank returns the block's position in its cluster.
func (k *Builder) ClusterRank() Int { return k.builtin(ir.ClusterRank, 0) }

// ClusterBarrier is [Builder.Barrier] for all the threads of a cluster.
func (k *Builder) ClusterBarrier() { k.do(ir.OpClusterSync, nil) }

// PublishMBarriers is a cheaper [Builder.ClusterBarrier], after which the other
// blocks see this one's initialised barriers, but not its other writes.
func (k *Builder) PublishMBarriers() { k.do(ir.OpClusterMeet, nil) }

// RemoteAt reads element i of this array in the block of the given rank. That
// block must have started and not ended, which cluster barriers can ensure.
func (x Shared[T]) RemoteAt(rank, i Int) Val[T] {
	return Val[T](region(x.array).remoteAt(rank, i))
}

// RemoteSet writes the element that [Shared.RemoteAt] would read.
func (x Shared[T]) RemoteSet(rank, i Int, value Val[T]) {
	region(x.array).remoteSet(rank, i, untyped(value))
}

// Send starts a [Shared.Store] into the block of the given rank, of elements of 32 or 64 bits.
// Their bytes count towards those that done expects in that block, whose threads see them
// once they have waited for it. That is much cheaper than [Shared.RemoteSet] and a barrier.
// It needs [FeatureSend], and a cluster of at least two blocks.
func (x Shared[T]) Send(rank, i Int, done MBarrier, values ...Val[T]) {
	region(x.array).send(rank, i, done, useAll(values))
}

func (x region) send(rank, i Int, done MBarrier, values []*ir.Value) {
	size, n := x.elem().Size(), len(values)
	if size < 4 || n&(n-1) != 0 || n < 1 || n*size > ir.MaxVectorBytes {
		x.k.Fail("Send moves 4, 8 or 16 bytes, in elements of 4 or 8, not %d of %d", n, size)
	}
	in := x.access(ir.OpSend, nil, i, append([]*ir.Value{done.i.use(), word(rank)}, values...)...)
	in.Arrays = append(in.Arrays, done.words.a)
	x.k.at().Emit(in)
}

func (x region) remoteAt(rank, i Int) untyped {
	return x.k.emit(x.elem(), x.access(ir.OpLoadRemote, nil, i, word(rank)))
}

func (x region) remoteSet(rank, i Int, value untyped) {
	x.do(ir.OpStoreRemote, nil, i, word(rank), value.use())
}
