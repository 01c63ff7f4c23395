// Package tensor has n-dimensional arrays on a device, and their gradients. Wherever
// there is a choice, it does as PyTorch does.
//
//	e := tensor.NewEngine(stream)
//	defer e.Close()
//	w := tensor.From(e, weights, 10, 784).RequireGrad()
//
//	err := e.Scope(func() error {
//		return x.Linear(w, nil).CrossEntropy(labels).Backward()
//	})
//
// An operation enqueues its work and returns a new tensor. If it fails, that tensor
// carries the error on through every operation that takes it, to whatever returns an
// error: [Tensor.Backward], [Tensor.Item], [ToHost] or [Engine.Scope]. The errors match
// those of package driver.
//
// A scope frees the tensors that were made in it, so a loop's memory stays flat
// without the garbage collector.
//
// A negative dimension counts from the end, and a nil *Tensor stands for an optional
// operand that is absent.
package tensor
