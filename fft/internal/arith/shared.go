package arith

import "github.com/oxicuda-go/oxicuda/ptx"

// Shared is a kernel's dynamic shared array.
type Shared struct {
	Reader
	Writer
	send func(rank, i ptx.Int, done ptx.MBarrier, x Complex)
}

// Shared declares the kernel's dynamic shared array.
func (p Precision) Shared(k *ptx.Builder) Shared {
	if p == Double {
		return shared[float64](k)
	}
	return shared[float32](k)
}

func shared[F float32 | float64](k *ptx.Builder) Shared {
	a := ptx.DynamicShared[F](k)
	return Shared{reader(a.Load), writer(a.Store), func(rank, i ptx.Int, done ptx.MBarrier, x Complex) {
		a.Send(rank, i.MulC(2), done, Val[F](k, x.Re), Val[F](k, x.Im))
	}}
}

// Send is [ptx.Shared.Send] for complex number i.
func (a Shared) Send(rank, i ptx.Int, done ptx.MBarrier, x Complex) { a.send(rank, i, done, x) }
