// Package layer is packages blas and dnn on nd's arrays. A function with the name of
// one of dnn's takes the same operands, and follows its documentation.
//
// A layer computes on the type of its first input, which is float32, float16 or
// bfloat16. Weights and biases of norms, other biases, tables and scales may be float32
// beside it, and indices int32 or int64. An operand of any other type costs a cast.
package layer

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// layers is one call of package dnn, for some types.
type layers interface {
	convolutions
	norms
	attentions
	pointwise
	lookups
	recurrences
	quantized
}

// typed implements layers for data of type T and parameters of type P.
type typed[T, P dnn.Float] struct{ st *stage }

// begin chooses T by an array, and P by the first of the parameters that is there.
func begin(s *driver.Stream, lead nd.Array, parameters ...nd.Array) layers {
	st, p := &stage{s: s}, nd.Type(0)
	for _, a := range parameters {
		p = cmp.Or(p, a.Type)
	}
	switch wide := p != 0 && p != lead.Type; {
	case lead.Type == nd.Float16 && wide:
		return typed[dtype.Float16, float32]{st}
	case lead.Type == nd.Float16:
		return typed[dtype.Float16, dtype.Float16]{st}
	case lead.Type == nd.BFloat16 && wide:
		return typed[dtype.BFloat16, float32]{st}
	case lead.Type == nd.BFloat16:
		return typed[dtype.BFloat16, dtype.BFloat16]{st}
	case lead.Absent():
		st.err = nd.Invalid("a layer's input is absent")
	case lead.Type != nd.Float32:
		st.err = nd.Unsupported("layers take float32, float16 or bfloat16, and not %v; cast it first", lead.Type)
	}
	return typed[float32, float32]{st}
}

// stage holds the copies that stand in for a call's operands, and its first error.
type stage struct {
	s      *driver.Stream
	copies []standIn
	err    error
}

type standIn struct{ copy, result nd.Array }

type role uint8

const (
	read role = 1 << iota
	written
)

// as returns a if it is absent or of type t, and otherwise a stand-in.
func (st *stage) as(a nd.Array, t nd.Type, r role) nd.Array {
	if a.Absent() || a.Type == t || st.err != nil {
		return a
	}
	if !t.IsFloat() && a.Type.IsFloat() {
		st.err = nd.Invalid("%v is given as indices or lengths, which are integers", a)
	}
	return st.replace(a, t, a.Order(), r)
}

// replace returns a new array that stands in for a until the call ends.
func (st *stage) replace(a nd.Array, t nd.Type, order []int, r role) nd.Array {
	if st.err != nil {
		return a
	}
	var in standIn
	if in.copy, st.err = nd.NewIn(st.s, t, a.Shape, order); st.err != nil {
		return a
	}
	if r&written != 0 {
		in.result = a
	}
	if st.copies = append(st.copies, in); r&read != 0 {
		st.err = each.Copy(st.s, in.copy, a)
	}
	return in.copy
}

// end takes the library's result, delivers the outputs and frees the stand-ins.
func (st *stage) end(err error) error {
	err = cmp.Or(st.err, err)
	for _, in := range st.copies {
		if err == nil && !in.result.Absent() {
			err = each.Copy(st.s, in.result, in.copy)
		}
		in.copy.Close()
	}
	return err
}

// long reports whether indices are passed as int64.
func (st *stage) long(indices nd.Array) bool {
	return indices.Type == nd.Int64 && st.s.Context().Device().Features.Has(nd.Int64.Needs())
}

// tensor returns a as package dnn takes it. After an error it is a view that dnn refuses.
func tensor[T nd.Element](st *stage, a nd.Array, r role) (absent dnn.Tensor[T]) {
	switch a = st.as(a, nd.TypeFor[T](), r); {
	case st.err != nil:
		return dnn.NewTensor(memory.Buffer[T]{}, -1)
	case a.Absent():
		return absent
	}
	return dnn.NewStrided(nd.Buffer[T](a), a.Shape, a.Strides)
}

func in[T nd.Element](st *stage, a nd.Array) dnn.Tensor[T]  { return tensor[T](st, a, read) }
func out[T nd.Element](st *stage, a nd.Array) dnn.Tensor[T] { return tensor[T](st, a, written) }
