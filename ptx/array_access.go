package ptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

// Len returns the number of elements.
func (x In[T]) Len() Int { return region(x.array).length() }

// At reads element i.
func (x In[T]) At(i Int) Val[T] { return Val[T](region(x.array).at(i)) }

// Load reads n consecutive elements in one access. N is a power of two, the
// elements take at most 16 bytes, and i is a multiple of n. A buffer may still
// start anywhere: a launch on a misaligned one gets a variant with scalar accesses.
func (x In[T]) Load(i Int, n int) []Val[T] { return typed[T](x.k, region(x.array).load(i, n)) }

// Prefetch hints that element i, and those that share its 128 bytes, will soon be
// read by some thread. NVIDIA's GPUs start to bring them into the L2 cache, with no
// register to hold and nothing to wait for. Other devices do nothing.
func (x In[T]) Prefetch(i Int) { region(x.array).do(ir.OpPrefetch, nil, i) }

// Streaming hints that what the kernel loads from x will not be wanted again soon. NVIDIA's
// GPUs then evict it before other data. That pays only if other data is about to be reused:
// a plain copy gets slower by it. Other devices do nothing.
func (x In[T]) Streaming() { region(x.array).streaming() }

// Streaming is [In.Streaming] for what the kernel stores.
func (x Out[T]) Streaming() { region(x.array).streaming() }

func (x region) streaming() {
	x.k.check()
	x.a.Param.Streaming = true
}

// Address returns the address of element i, for [Builder.InlinePTX]. It belongs
// to the array's own state space: .global for a buffer, or .shared, .local or .const.
func (x In[T]) Address(i Int) Val[uint64] { return Val[uint64](region(x.array).address(i)) }

// Len returns the number of elements.
func (x Out[T]) Len() Int { return region(x.array).length() }

// Set writes element i.
func (x Out[T]) Set(i Int, value Val[T]) { region(x.array).set(i, untyped(value)) }

// Store writes consecutive elements in one access, by the rules of [In.Load].
func (x Out[T]) Store(i Int, values ...Val[T]) { region(x.array).store(i, useAll(values)) }

// Address is as [In.Address].
func (x Out[T]) Address(i Int) Val[uint64] { return Val[uint64](region(x.array).address(i)) }

// Len returns the number of elements.
func (x InOut[T]) Len() Int { return region(x.array).length() }

// At reads element i.
func (x InOut[T]) At(i Int) Val[T] { return Val[T](region(x.array).at(i)) }

// Load reads n consecutive elements in one access, by the rules of [In.Load].
func (x InOut[T]) Load(i Int, n int) []Val[T] { return typed[T](x.k, region(x.array).load(i, n)) }

// Set writes element i.
func (x InOut[T]) Set(i Int, value Val[T]) { region(x.array).set(i, untyped(value)) }

// Store writes consecutive elements in one access, by the rules of [In.Load].
func (x InOut[T]) Store(i Int, values ...Val[T]) { region(x.array).store(i, useAll(values)) }

// Address is as [In.Address].
func (x InOut[T]) Address(i Int) Val[uint64] { return Val[uint64](region(x.array).address(i)) }

// Len returns the number of elements.
func (x Shared[T]) Len() Int { return region(x.array).length() }

// At reads element i.
func (x Shared[T]) At(i Int) Val[T] { return Val[T](region(x.array).at(i)) }

// Load reads n consecutive elements in one access, by the rules of [In.Load].
func (x Shared[T]) Load(i Int, n int) []Val[T] { return typed[T](x.k, region(x.array).load(i, n)) }

// Set writes element i.
func (x Shared[T]) Set(i Int, value Val[T]) { region(x.array).set(i, untyped(value)) }

// Store writes consecutive elements in one access, by the rules of [In.Load].
func (x Shared[T]) Store(i Int, values ...Val[T]) { region(x.array).store(i, useAll(values)) }

// Address is as [In.Address].
func (x Shared[T]) Address(i Int) Val[uint64] { return Val[uint64](region(x.array).address(i)) }

// Len returns the number of elements.
func (x Local[T]) Len() Int { return region(x.array).length() }

// At reads element i.
func (x Local[T]) At(i Int) Val[T] { return Val[T](region(x.array).at(i)) }

// Load reads n consecutive elements in one access, by the rules of [In.Load].
func (x Local[T]) Load(i Int, n int) []Val[T] { return typed[T](x.k, region(x.array).load(i, n)) }

// Set writes element i.
func (x Local[T]) Set(i Int, value Val[T]) { region(x.array).set(i, untyped(value)) }

// Store writes consecutive elements in one access, by the rules of [In.Load].
func (x Local[T]) Store(i Int, values ...Val[T]) { region(x.array).store(i, useAll(values)) }

// Address is as [In.Address].
func (x Local[T]) Address(i Int) Val[uint64] { return Val[uint64](region(x.array).address(i)) }

// Len returns the number of elements.
func (x Table[T]) Len() Int { return region(x.array).length() }

// At reads element i.
func (x Table[T]) At(i Int) Val[T] { return Val[T](region(x.array).at(i)) }

// Load reads n consecutive elements in one access, by the rules of [In.Load].
func (x Table[T]) Load(i Int, n int) []Val[T] { return typed[T](x.k, region(x.array).load(i, n)) }

// Address is as [In.Address].
func (x Table[T]) Address(i Int) Val[uint64] { return Val[uint64](region(x.array).address(i)) }
