// Package random fills arrays with random numbers.
package random

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/rand"
)

// Uniform enqueues a fill with floats from lo up to, but not including, hi. Like the
// other random fills it draws in row-major order, so the layout does not change the values.
func Uniform(s *driver.Stream, g rand.Generator, dst nd.Array, lo, hi float64) error {
	if !dst.Type.IsFloat() || !(lo <= hi) {
		return nd.Invalid("cannot fill %v uniformly from %v to %v; it takes floats, and bounds in order", dst, lo, hi)
	}
	x := each.X.FMA(each.Scalar(2), each.Scalar(0)).Cast(dst.Type)
	return drawn(s, dst, each.Computed(dst.Type), each.Where(x.Lt(each.Scalar(1)), x, each.Scalar(0)), []float64{lo, hi, hi - lo}, func(a nd.Array) error {
		if a.Type == nd.Float64 {
			return rand.Uniform(s, g, nd.Buffer[float64](a))
		}
		return rand.Uniform(s, g, nd.Buffer[float32](a))
	})
}

// Normal enqueues a fill with normally distributed floats.
func Normal(s *driver.Stream, g rand.Generator, dst nd.Array, mean, stddev float64) error {
	if !dst.Type.IsFloat() {
		return nd.Invalid("cannot fill %v with normal numbers; it takes floats", dst)
	}
	return drawn(s, dst, each.Computed(dst.Type), each.X, nil, func(a nd.Array) error {
		if a.Type == nd.Float64 {
			return rand.Normal(s, g, nd.Buffer[float64](a), mean, stddev)
		}
		return rand.Normal(s, g, nd.Buffer[float32](a), mean, stddev)
	})
}

// Bernoulli enqueues a fill with ones, at probability p, and zeros.
func Bernoulli(s *driver.Stream, g rand.Generator, dst nd.Array, p float64) error {
	return drawn(s, dst, nd.Int32, each.X, nil, func(a nd.Array) error { return rand.Bernoulli(s, g, nd.Buffer[int32](a), p) })
}

// Integers enqueues a fill with whole numbers from least to most, both included.
func Integers(s *driver.Stream, g rand.Generator, dst nd.Array, least, most int64) error {
	if least == int64(int32(least)) && most == int64(int32(most)) {
		return drawn(s, dst, nd.Int32, each.X, nil, func(a nd.Array) error {
			return rand.Integers(s, g, nd.Buffer[int32](a), int32(least), int32(most))
		})
	}
	return drawn(s, dst, nd.Int64, each.X, nil, func(a nd.Array) error { return rand.Integers(s, g, nd.Buffer[int64](a), least, most) })
}

// Permutation enqueues a fill with each number below dst's length, in random order.
func Permutation(s *driver.Stream, g rand.Generator, dst nd.Array) error {
	return drawn(s, dst, nd.Int32, each.X, nil, func(a nd.Array) error { return rand.Permutation(s, g, nd.Buffer[int32](a)) })
}

// drawn sets dst to e of what draw puts in a packed array of type t.
func drawn(s *driver.Stream, dst nd.Array, t nd.Type, e each.Expr, scalars []float64, draw func(nd.Array) error) (err error) {
	raw := dst
	if dst.Type != t || !dst.Packed() {
		if raw, err = nd.New(s, t, dst.Shape...); err != nil {
			return err
		}
		defer raw.Close()
	} else if e == each.X {
		return draw(dst)
	}
	if err := draw(raw); err != nil {
		return err
	}
	if e == each.X {
		return each.Copy(s, dst, raw)
	}
	return each.RunWith(s, dst, e, scalars, raw)
}
