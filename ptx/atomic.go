package ptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

func (x region) atomic(op ir.Atomic, i Int, values ...untyped) untyped {
	in := x.access(ir.OpAtomic, op, i)
	for _, value := range values {
		in.Args = append(in.Args, value.use())
	}
	return x.k.emit(x.elem(), in)
}

func (x region) atomicStore(op ir.Atomic, i Int, value untyped) {
	x.do(ir.OpAtomic, op, i, value.use())
}

// AtomicAdd adds value to element i, and returns the old value. Like every
// atomic operation, it needs elements of 32 or 64 bits and orders no other
// access, as only AtomicLoad and AtomicStore do. Sums of floats depend
// on the order that threads arrive in, and may flush subnormals to zero.
func (x InOut[T]) AtomicAdd(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicAdd, i, untyped(value)))
}

// AtomicMin lowers integer i to value, and returns the old value.
func (x InOut[T]) AtomicMin(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicMin, i, untyped(value)))
}

// AtomicMax raises integer i to value, and returns the old value.
func (x InOut[T]) AtomicMax(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicMax, i, untyped(value)))
}

// AtomicAnd clears the bits of integer i that value lacks, and returns the old value.
func (x InOut[T]) AtomicAnd(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicAnd, i, untyped(value)))
}

// AtomicOr sets the bits of value in integer i, and returns the old value.
func (x InOut[T]) AtomicOr(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicOr, i, untyped(value)))
}

// AtomicXor flips the bits of value in integer i, and returns the old value.
func (x InOut[T]) AtomicXor(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicXor, i, untyped(value)))
}

// AtomicSwap writes element i, and returns the old value.
func (x InOut[T]) AtomicSwap(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicSwap, i, untyped(value)))
}

// AtomicCompareAndSwap writes element i if it has the bits of expected, and
// returns the old value either way.
func (x InOut[T]) AtomicCompareAndSwap(i Int, expected, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicCompareSwap, i, untyped(expected), untyped(value)))
}

// AtomicLoad reads element i. If an AtomicStore wrote the value, this thread
// then sees all that the storing thread had written before.
func (x InOut[T]) AtomicLoad(i Int) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicLoad, i))
}

// AtomicStore writes element i, and publishes this thread's earlier writes to AtomicLoad.
// It needs [FeatureOrdering]; AtomicSwap, which publishes nothing, does not.
func (x InOut[T]) AtomicStore(i Int, value Val[T]) {
	region(x.array).atomicStore(ir.AtomicStore, i, untyped(value))
}

// RelaxedLoad reads element i whole, as it is now: another thread may be writing it
// atomically. It orders no other access, so several can be in flight at once.
func (x InOut[T]) RelaxedLoad(i Int) Val[T] {
	return Val[T](region(x.array).atomic(ir.RelaxedLoad, i))
}

// RelaxedStore writes element i whole, for other threads' atomic operations to see.
// It publishes nothing else, and so need not wait for the thread's earlier writes.
func (x InOut[T]) RelaxedStore(i Int, value Val[T]) {
	region(x.array).atomicStore(ir.RelaxedStore, i, untyped(value))
}

// AtomicAdd is as [InOut.AtomicAdd].
func (x Shared[T]) AtomicAdd(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicAdd, i, untyped(value)))
}

// AtomicMin is as [InOut.AtomicMin].
func (x Shared[T]) AtomicMin(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicMin, i, untyped(value)))
}

// AtomicMax is as [InOut.AtomicMax].
func (x Shared[T]) AtomicMax(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicMax, i, untyped(value)))
}

// AtomicAnd is as [InOut.AtomicAnd].
func (x Shared[T]) AtomicAnd(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicAnd, i, untyped(value)))
}

// AtomicOr is as [InOut.AtomicOr].
func (x Shared[T]) AtomicOr(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicOr, i, untyped(value)))
}

// AtomicXor is as [InOut.AtomicXor].
func (x Shared[T]) AtomicXor(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicXor, i, untyped(value)))
}

// AtomicSwap is as [InOut.AtomicSwap].
func (x Shared[T]) AtomicSwap(i Int, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicSwap, i, untyped(value)))
}

// AtomicCompareAndSwap is as [InOut.AtomicCompareAndSwap].
func (x Shared[T]) AtomicCompareAndSwap(i Int, expected, value Val[T]) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicCompareSwap, i, untyped(expected), untyped(value)))
}

// AtomicLoad is as [InOut.AtomicLoad].
func (x Shared[T]) AtomicLoad(i Int) Val[T] {
	return Val[T](region(x.array).atomic(ir.AtomicLoad, i))
}

// AtomicStore is as [InOut.AtomicStore].
func (x Shared[T]) AtomicStore(i Int, value Val[T]) {
	region(x.array).atomicStore(ir.AtomicStore, i, untyped(value))
}

// RelaxedLoad is as [InOut.RelaxedLoad].
func (x Shared[T]) RelaxedLoad(i Int) Val[T] {
	return Val[T](region(x.array).atomic(ir.RelaxedLoad, i))
}

// RelaxedStore is as [InOut.RelaxedStore].
func (x Shared[T]) RelaxedStore(i Int, value Val[T]) {
	region(x.array).atomicStore(ir.RelaxedStore, i, untyped(value))
}
