// Package ptx builds GPU kernels from Go functions.
//
// A kernel is a function that is run once, on the host, with stand-ins for its
// arguments. Each operation on a stand-in records an instruction:
//
//	var saxpy = ptx.Define("saxpy", func(k *ptx.Builder, a ptx.Val[float32], x ptx.In[float32], y ptx.InOut[float32]) {
//		for i := range k.GridStride(y.Len()) {
//			y.Set(i, a.Mul(x.At(i)).Add(y.At(i)))
//		}
//	})
//
// Package launch runs the result on any device, and [Kernel.PTX] prints it.
//
// # Two times
//
// Go's own for and if run while the kernel is built, so they unroll and
// specialise. [Builder.If], [Builder.Range] and their kin run on the device. A
// [Val] never changes, and is visible only until the end of the device block
// that made it. State that outlives a block or an iteration goes in a [Var].
//
// # Mistakes
//
// The builder's methods return no errors. The first mistake ends the build, and
// is reported with its file and line by whatever first needs the kernel. To
// find values that a Go variable carries round a device loop, the function is
// run more than once, so it should have no effects outside the builder. A loop's
// body must build the same instructions each time: it cannot range over a map.
//
// # Numbers
//
// Sized integers behave as Go's do, except that division by zero gives an
// unspecified value. An [Int] is 32 bits wide when the launch's buffer lengths,
// int arguments and thread count are all below 2³⁰, and 64 bits otherwise. So it
// holds any index, and the sum of two; larger arithmetic needs int64.
//
// Each floating-point operation rounds once, to nearest even, and nothing is
// fused or reordered unless the kernel says so with [FMA]. The types of package
// dtype compute in float32 and round the result.
//
// # Features
//
// An operation that not every device has names a [Feature] in its comment. A
// kernel that uses it fails to launch, with that name, on a device without it.
package ptx
