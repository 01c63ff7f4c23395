// Package nn has the layers that networks are made of.
//
// A model is any Go value that holds layers or tensors: a struct, a slice, a [Sequence].
// Nothing is registered. [State] finds the tensors, and names them as PyTorch would, so
// weights pass between the two unchanged. Layers also start from PyTorch's distributions.
//
// A constructor's tensors belong to the engine's innermost scope, like any others. If it
// fails they carry its error, which the layer's first use reports.
package nn

import (
	"cmp"
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Layer is a function of one tensor, which may have parameters.
type Layer interface {
	Forward(x *tensor.Tensor) *tensor.Tensor
}

// Option changes the tensors that a constructor makes. Other settings are a layer's fields.
type Option struct {
	noBias bool
	typ    tensor.Type
}

// NoBias leaves out any bias.
func NoBias() Option { return Option{noBias: true} }

// OfType sets the type of the parameters, which is otherwise Float32.
func OfType(t tensor.Type) Option { return Option{typ: t} }

// maker makes the tensors of one layer.
type maker struct {
	Option
	e    *tensor.Engine
	name string
	err  error
}

func newMaker(name string, e *tensor.Engine, options []Option) *maker {
	m := &maker{Option: Option{typ: tensor.Float32}, e: e, name: name}
	for _, o := range options {
		m.noBias, m.typ = m.noBias || o.noBias, cmp.Or(o.typ, m.typ)
	}
	return m
}

// require makes every later tensor carry an error, unless ok.
func (m *maker) require(ok bool, format string, args ...any) {
	if !ok && m.err == nil {
		m.err = invalid(m.name, format, args...)
	}
}

func invalid(operation, format string, args ...any) error {
	return fmt.Errorf("nn.%s: %w", operation, nd.Invalid(format, args...))
}

func (m *maker) parameter(fill func(*tensor.Tensor) error, shape ...int) *tensor.Tensor {
	if m.err != nil {
		return m.e.Fail(m.err)
	}
	t := tensor.Empty(m.e, m.typ, shape...)
	if err := fill(t); err != nil {
		t.Close()
		return m.e.Fail(fmt.Errorf("nn.%s: %w", m.name, err))
	}
	return t.RequireGrad()
}

// bias is parameter, or nil if the layer is to have none.
func (m *maker) bias(fill func(*tensor.Tensor) error, shape ...int) *tensor.Tensor {
	if m.noBias {
		return nil
	}
	return m.parameter(fill, shape...)
}

func zeros(t *tensor.Tensor) error  { return t.Fill(0) }
func ones(t *tensor.Tensor) error   { return t.Fill(1) }
func normal(t *tensor.Tensor) error { return t.FillNormal(0, 1) }

// uniform fills from within 1/√fan of zero.
func uniform(fan float64) func(*tensor.Tensor) error {
	bound := 0.0
	if fan > 0 {
		bound = 1 / math.Sqrt(fan)
	}
	return func(t *tensor.Tensor) error { return t.FillUniform(-bound, bound) }
}
