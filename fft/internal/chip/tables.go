package chip

import (
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Tables gathers the constants that a kernel asks for while it is built. They reach it in
// two buffers, one of complex numbers and one of indices, which each plan fills for itself.
type Tables struct {
	Numbers Shelf[complex128]
	Indices Shelf[int32]

	numbers arith.Reader
	indices ptx.In[int32]
}

func newTables(k *ptx.Builder, p arith.Precision) *Tables {
	return &Tables{numbers: p.In(k, false), indices: ptx.Param[ptx.In[int32]](k)}
}

// Complex returns a table of n numbers, which fill writes over zeros. Equal names share one.
func (t *Tables) Complex(name string, n int, fill func([]complex128)) arith.Reader {
	return t.numbers.From(t.Numbers.place(name, n, fill))
}

// Index is [Tables.Complex] for indices.
func (t *Tables) Index(name string, n int, fill func([]int32)) func(ptx.Int) ptx.Int {
	first := t.Indices.place(name, n, fill)
	return func(i ptx.Int) ptx.Int { return ptx.Convert[int](t.indices.At(i.AddC(first))) }
}

// Shelf is the tables that share a buffer.
type Shelf[T any] struct {
	tables []table[T]
	length int
}

type table[T any] struct {
	name     string
	first, n int
	fill     func([]T)
}

func (s *Shelf[T]) place(name string, n int, fill func([]T)) (first int) {
	const alignment = 32 // elements: whole cache lines
	for _, t := range s.tables {
		if t.name == name {
			return t.first
		}
	}
	first = s.length
	s.tables = append(s.tables, table[T]{name, first, n, fill})
	s.length += (n + alignment - 1) / alignment * alignment
	return first
}

// Values computes the buffer's contents.
func (s Shelf[T]) Values() []T {
	values := make([]T, s.length)
	for _, t := range s.tables {
		t.fill(values[t.first:][:t.n])
	}
	return values
}
