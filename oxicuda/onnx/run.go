package onnx

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/engine"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// Run gives the model its inputs by name, waits, and returns every output, which the caller owns.
// If ctx ends first, the error matches ctx.Err(); work that was enqueued still finishes on the device.
func (m *Model) Run(ctx context.Context, inputs map[string]Value) (_ map[string]Value, err error) {
	defer wrap(&err, "onnx.Model.Run")
	given := make(map[string]*engine.Value, len(inputs))
	for name, v := range inputs {
		if given[name], err = v.operand(); err != nil {
			return nil, fmt.Errorf("input %q: %w", name, err)
		}
	}
	outputs := make(map[string]Value)
	err = m.run(ctx, nil, given, func(s *driver.Stream, name string, v *engine.Value) (err error) {
		outputs[name], err = fetch(ctx, s, v)
		return err
	})
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

// RunOn is [Model.Run] for tensors that stay on the device. It enqueues on s, and the caller closes
// the outputs. It waits only where the model's shapes or control flow depend on data, so any
// other model can be recorded in a graph. Models with sequences for inputs or outputs need Run.
func (m *Model) RunOn(ctx context.Context, s *driver.Stream, inputs map[string]DeviceTensor) (_ map[string]DeviceTensor, err error) {
	defer wrap(&err, "onnx.Model.RunOn")
	if err := s.Err(); err != nil {
		return nil, err
	}
	if m != nil && m.gpu != nil && s.Context() != m.gpu {
		return nil, nd.Invalid("the stream is of another context than the model; load the model on each device that runs it")
	}
	given := make(map[string]*engine.Value, len(inputs))
	for name, t := range inputs {
		if given[name], err = t.operand(s); err != nil {
			return nil, fmt.Errorf("input %q: %w", name, err)
		}
	}
	outputs := make(map[string]DeviceTensor)
	err = m.run(ctx, s, given, func(s *driver.Stream, name string, v *engine.Value) error {
		if v == nil {
			outputs[name] = DeviceTensor{}
			return nil
		}
		if v.Kind == graph.Sequence {
			return nd.Unsupported("output %q is a sequence; use Run", name)
		}
		a, err := v.Take(s)
		outputs[name] = DeviceTensor{a.Data, a.Type, a.Shape}
		return err
	})
	if err != nil {
		for _, t := range outputs {
			_ = t.Close() // which never fails
		}
		return nil, err
	}
	return outputs, nil
}

// run checks the inputs, runs the model, and calls use for each output. An optional that holds nothing is nil.
func (m *Model) run(ctx context.Context, s *driver.Stream, given map[string]*engine.Value, use func(*driver.Stream, string, *engine.Value) error) error {
	if ctx == nil || m == nil || m.engine == nil {
		return nd.Invalid("the context.Context is nil, or the model was not loaded")
	}
	inputs, err := m.arrange(given)
	if err != nil {
		return err
	}
	return m.engine.Run(ctx, s, inputs, func(s *driver.Stream, outputs []*engine.Value) error {
		done := make(map[string]bool, len(outputs))
		for i, v := range outputs {
			for v != nil && v.Kind == graph.Optional {
				v = append(slices.Clip(v.Items), nil)[0]
			}
			if name := m.outputs[i].Name; !done[name] {
				if err := use(s, name, v); err != nil {
					return err
				}
				done[name] = true
			}
		}
		return nil
	})
}

// arrange returns the inputs in the model's order, if they are as it declares.
func (m *Model) arrange(given map[string]*engine.Value) ([]*engine.Value, error) {
	inputs := make([]*engine.Value, len(m.inputs))
	for i, d := range m.inputs {
		inputs[i] = given[d.Name]
		delete(given, d.Name)
	}
	if len(given) > 0 {
		return nil, nd.Invalid("the model has no input %q; its inputs are %q", slices.Min(slices.Collect(maps.Keys(given))), m.Inputs())
	}
	for i, d := range m.inputs {
		v := inputs[i]
		switch {
		case v == nil && !d.Optional:
			return nil, nd.Invalid("an input is missing: %v", infoOf(d))
		case v == nil:
			inputs[i] = &engine.Value{Kind: graph.Optional}
			continue
		case d.Sequence && v.Kind != graph.Sequence:
			return nil, nd.Invalid("input %q is a tensor, but the model takes %v", d.Name, infoOf(d))
		case !d.Sequence && v.Kind == graph.Sequence:
			return nil, nd.Invalid("input %q is a sequence, but the model takes %v", d.Name, infoOf(d))
		case d.Optional:
			inputs[i] = &engine.Value{Kind: graph.Optional, Items: []*engine.Value{v}}
		}
		for _, tensor := range append([]*engine.Value{v}, v.Items...) {
			if t, shape := tensor.Describe(); tensor.Kind == graph.Tensor && !fits(d, t, shape) {
				return nil, nd.Invalid("input %q is %v%v, but the model takes %v", d.Name, t, shape, infoOf(d))
			}
		}
	}
	return inputs, nil
}

// fits does not ask dimensions of one name to agree, since exporters reuse names carelessly. The operators will.
func fits(d graph.Info, t nd.Type, shape []int) bool {
	return (d.Type == 0 || d.Type == t) &&
		(d.Shape == nil || slices.EqualFunc(d.Shape, shape, func(dim graph.Dim, size int) bool { return dim.Size < 0 || dim.Size == size }))
}

func (v Value) operand() (*engine.Value, error) {
	if v.items == nil && v.host.Type == 0 {
		return nil, nil
	}
	if v.items == nil {
		return &engine.Value{Host: &v.host}, v.host.Check()
	}
	sequence := &engine.Value{Kind: graph.Sequence}
	for i, item := range v.items {
		if err := item.host.Check(); err != nil {
			return nil, fmt.Errorf("item %d is not a tensor: %w", i, err)
		}
		sequence.Items = append(sequence.Items, &engine.Value{Host: &item.host})
	}
	return sequence, nil
}

func (t DeviceTensor) operand(s *driver.Stream) (*engine.Value, error) {
	if t.typ == 0 {
		return nil, nil
	}
	if err := nd.CheckShape(t.shape); err != nil {
		return nil, err
	}
	if n := t.data.Len() / t.typ.Size(); n != nd.Count(t.shape) {
		return nil, nd.Invalid("the shape %v has %d elements, but there are %d", t.shape, nd.Count(t.shape), n)
	}
	if err := t.data.Check(s); err != nil {
		return nil, err
	}
	a, err := nd.Over(t.data, t.typ, t.shape...)
	return &engine.Value{Array: a}, err
}

// fetch returns an output as a value that shares nothing with the model, the inputs or other outputs.
func fetch(ctx context.Context, s *driver.Stream, v *engine.Value) (Value, error) {
	if v == nil {
		return Value{}, nil
	}
	if v.Kind == graph.Sequence {
		sequence := Sequence()
		for _, item := range v.Items {
			tensor, err := fetch(ctx, s, item)
			if err != nil {
				return Value{}, err
			}
			sequence.items = append(sequence.items, tensor)
		}
		return sequence, nil
	}
	if v.Host != nil {
		return TensorOfBytes(Type(v.Host.Type), v.Host.Data, v.Host.Shape...)
	}
	h, err := v.Fetch(ctx, s)
	if err != nil {
		return Value{}, err
	}
	return Value{host: *h}, nil
}
