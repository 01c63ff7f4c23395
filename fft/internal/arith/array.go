package arith

import "github.com/oxicuda-go/oxicuda/ptx"

// Reader is an array that a kernel reads, as real or as complex numbers.
type Reader struct {
	load     func(i ptx.Int, n int) []Real
	prefetch func(i ptx.Int)
}

// At returns complex number i.
func (a Reader) At(i ptx.Int) Complex {
	parts := a.load(i.MulC(2), 2)
	return Complex{parts[0], parts[1]}
}

// Reals returns n real numbers from the ith, by the rules of [ptx.In.Load].
func (a Reader) Reals(i ptx.Int, n int) []Real { return a.load(i, n) }

// Prefetch is [ptx.In.Prefetch] for complex number i of a whole buffer parameter.
func (a Reader) Prefetch(i ptx.Int) { a.prefetch(i.MulC(2)) }

// From returns the array that starts at complex number first.
func (a Reader) From(first int) Reader {
	return Reader{load: func(i ptx.Int, n int) []Real { return a.load(i.AddC(2*first), n) }}
}

// Watched returns the same array, which sets *used if the kernel reads it.
func (a Reader) Watched(used *bool) Reader {
	return Reader{func(i ptx.Int, n int) []Real {
		*used = true
		return a.load(i, n)
	}, a.prefetch}
}

// Writer is an array that a kernel writes, as real or as complex numbers.
type Writer struct {
	store func(i ptx.Int, values []Real)
}

// Set writes complex number i.
func (a Writer) Set(i ptx.Int, x Complex) { a.SetReals(i.MulC(2), x.Re, x.Im) }

// SetReals writes real numbers from the ith, by the rules of [ptx.Out.Store].
func (a Writer) SetReals(i ptx.Int, values ...Real) { a.store(i, values) }

// Watched returns the same array, which sets *used if the kernel writes it.
func (a Writer) Watched(used *bool) Writer {
	return Writer{func(i ptx.Int, values []Real) {
		*used = true
		a.store(i, values)
	}}
}

// In declares a buffer parameter that the kernel reads, and perhaps with [ptx.In.Streaming].
func (p Precision) In(k *ptx.Builder, streaming bool) Reader {
	if p == Double {
		return in[float64](k, streaming)
	}
	return in[float32](k, streaming)
}

func in[F float32 | float64](k *ptx.Builder, streaming bool) Reader {
	a := ptx.Param[ptx.In[F]](k)
	if streaming {
		a.Streaming()
	}
	return Reader{reader(a.Load).load, a.Prefetch}
}

// Out is [Precision.In] for one that it writes.
func (p Precision) Out(k *ptx.Builder, streaming bool) Writer {
	if p == Double {
		return out[float64](k, streaming)
	}
	return out[float32](k, streaming)
}

func out[F float32 | float64](k *ptx.Builder, streaming bool) Writer {
	a := ptx.Param[ptx.Out[F]](k)
	if streaming {
		a.Streaming()
	}
	return writer(a.Store)
}

func reader[F float32 | float64](load func(ptx.Int, int) []ptx.Val[F]) Reader {
	return Reader{load: func(i ptx.Int, n int) []Real {
		values := make([]Real, n)
		for j, v := range load(i, n) {
			values[j] = Of(v)
		}
		return values
	}}
}

func writer[F float32 | float64](store func(ptx.Int, ...ptx.Val[F])) Writer {
	return Writer{func(i ptx.Int, values []Real) {
		held := make([]ptx.Val[F], len(values))
		for j, x := range values {
			held[j] = Val[F](i.Builder(), x)
		}
		store(i, held...)
	}}
}
