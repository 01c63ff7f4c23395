package backendtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

var types = []backend.Type{backend.Float32, backend.Float16, backend.BFloat16}

// format is how a type stores a number.
type format struct {
	put       func(to []byte, x float64)
	get       func(from []byte) float64
	roundoff  float64 // the relative error of rounding
	leastNorm float64 // below this a device may give zero
}

var formats = map[backend.Type]format{
	backend.Float32: {
		func(to []byte, x float64) { binary.NativeEndian.PutUint32(to, math.Float32bits(float32(x))) },
		func(from []byte) float64 { return float64(math.Float32frombits(binary.NativeEndian.Uint32(from))) },
		0x1p-24, 0x1p-126,
	},
	backend.Float16: {
		func(to []byte, x float64) { binary.NativeEndian.PutUint16(to, dtype.NewFloat16(x).Bits()) },
		func(from []byte) float64 {
			return dtype.ToFloat64(dtype.Float16FromBits(binary.NativeEndian.Uint16(from)))
		},
		0x1p-11, 0x1p-14,
	},
	backend.BFloat16: {
		func(to []byte, x float64) { binary.NativeEndian.PutUint16(to, dtype.NewBFloat16(x).Bits()) },
		func(from []byte) float64 {
			return dtype.ToFloat64(dtype.BFloat16FromBits(binary.NativeEndian.Uint16(from)))
		},
		0x1p-8, 0x1p-126,
	},
}

func encode(typ backend.Type, values []float64) []byte {
	data, put := make([]byte, len(values)*typ.Size()), formats[typ].put
	for i, x := range values {
		put(data[i*typ.Size():], x)
	}
	return data
}

func decode(typ backend.Type, data []byte) []float64 {
	values, get := make([]float64, len(data)/typ.Size()), formats[typ].get
	for i := range values {
		values[i] = get(data[i*typ.Size():])
	}
	return values
}

// rig makes and checks the operands of one test.
type rig struct {
	backend.Backend
	t         *testing.T
	typ       backend.Type
	small     bool
	nonFinite bool
	guard     int // elements on each side of an operand; an odd number misaligns it
	random    *rand.Rand
}

func newRig(t *testing.T, b backend.Backend, typ backend.Type, config Config) *rig {
	return &rig{b, t, typ, config.Small, b.Info().NonFinite, 64, rand.New(rand.NewPCG(1, 2))}
}

// scope says which runs a case is part of.
type scope int

const (
	sampled scope = iota // every run
	usual                // all but the 16-bit types of a small run
	large                // all but a small run
)

// run runs a case as a subtest, if it is in scope.
func (r *rig) run(name string, s scope, test func(r *rig)) {
	if r.small && (s == large || s == usual && r.typ != backend.Float32) {
		return
	}
	r.t.Run(name, func(t *testing.T) { test(newRig(t, r.Backend, r.typ, Config{Small: r.small})) })
}

// as returns the rig for operands of another type.
func (r rig) as(typ backend.Type) *rig {
	r.typ = typ
	return &r
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// poison is far from any right answer, and spoils what is computed from it.
func (r *rig) poison() float64 {
	if r.nonFinite {
		return math.NaN()
	}
	return -0x1p15
}

func (r *rig) uniform(lo, hi float64, shape ...int) []float64 {
	values := make([]float64, count(shape))
	for i := range values {
		values[i] = lo + (hi-lo)*r.random.Float64()
	}
	return values
}

// operand is a tensor, and the values that it started with.
type operand struct {
	backend.Tensor
	shape  []int
	values []float64
}

// at returns the element at an index, or at its last dimensions, repeating any of size 1.
func (o operand) at(index ...int) float64 {
	position := 0
	for d, i := range index[len(index)-len(o.shape):] {
		position = position*o.shape[d] + min(i, o.shape[d]-1)
	}
	return o.values[position]
}

// input has values from -1 to 1, and must keep them.
func (r *rig) input(shape ...int) operand { return r.inputOf(r.uniform(-1, 1, shape...), shape...) }

func (r *rig) inputOf(values []float64, shape ...int) operand { return r.place(values, shape, false) }

// inOut has values from -1 to 1, and may be written.
func (r *rig) inOut(shape ...int) operand { return r.place(r.uniform(-1, 1, shape...), shape, true) }

func (r *rig) output(shape ...int) operand { return r.place(r.poisoned(count(shape)), shape, true) }

func (r *rig) poisoned(n int) []float64 { return slices.Repeat([]float64{r.poison()}, n) }

// place uploads values between two guards, which it checks when the test ends.
func (r *rig) place(values []float64, shape []int, writable bool) operand {
	r.t.Helper()
	guard, data := encode(r.typ, r.poisoned(r.guard)), encode(r.typ, values)
	all, err := r.Alloc(r.typ, len(values)+2*r.guard)
	r.ok(err)
	r.ok(r.Upload(all, slices.Concat(guard, data, guard)))
	view := all.Slice(r.guard, r.guard+len(values)).Reshape(shape...)
	r.t.Cleanup(func() {
		after := r.bytes(all)
		if !bytes.HasPrefix(after, guard) || !bytes.HasSuffix(after, guard) {
			r.t.Errorf("a neighbour of the operand %v was written", view)
		}
		if !writable && !bytes.HasPrefix(after[len(guard):], data) {
			r.t.Errorf("the operand %v was written", view)
		}
		r.ok(r.Free(all))
	})
	return operand{view, shape, decode(r.typ, data)}
}

func (r *rig) bytes(t backend.Tensor) []byte {
	r.t.Helper()
	data := make([]byte, t.Len()*t.Type().Size())
	r.ok(r.Download(data, t))
	return data
}

// check compares each element of y with a reference, which also gives the error that
// computing it in float32 may have. Rounding to y's type may add to that.
func (r *rig) check(y operand, reference func(index []int) (want, slack float64)) {
	r.t.Helper()
	got, f, wrong, first := decode(y.Type(), r.bytes(y.Tensor)), formats[y.Type()], 0, ""
	for i, index := range indices(y.shape) {
		if want, slack := reference(index); !f.accepts(got[i], want, slack) {
			if wrong++; wrong == 1 {
				first = fmt.Sprintf("%v is %g, want %g", index, got[i], want)
			}
		}
	}
	if wrong > 0 {
		r.t.Errorf("%d elements of %v are wrong: %s", wrong, y.Tensor, first)
	}
}

func (f format) accepts(got, want, slack float64) bool {
	switch {
	case math.IsNaN(want):
		return math.IsNaN(got)
	case got == want || math.IsInf(want, 0):
		return got == want
	case got == 0 && math.Abs(want) < f.leastNorm+slack:
		return true
	}
	return math.Abs(got-want) <= slack+f.roundoff*(max(math.Abs(want), f.leastNorm)+slack)
}

// repeats checks that an operation which has just written y gives the same bits again.
func (r *rig) repeats(y operand, again func() error) {
	r.t.Helper()
	first := r.bytes(y.Tensor)
	r.ok(r.Upload(y.Tensor, encode(y.Type(), y.values)))
	r.ok(again())
	if !bytes.Equal(first, r.bytes(y.Tensor)) {
		r.t.Error("a second run gave other bits")
	}
}

// sum adds terms, and bounds the error of doing so in float32.
type sum struct{ total, magnitude float64 }

func (s *sum) add(term float64) { s.total, s.magnitude = s.total+term, s.magnitude+math.Abs(term) }

func (s *sum) result() (want, slack float64) { return s.total, s.magnitude * 0x1p-20 }

func count(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

// indices yields the position and the index of each element. It reuses the slice.
func indices(shape []int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		index := make([]int, len(shape))
		for i := range count(shape) {
			rest := i
			for d, size := range slices.Backward(shape) {
				index[d], rest = rest%size, rest/size
			}
			if !yield(i, index) {
				return
			}
		}
	}
}
