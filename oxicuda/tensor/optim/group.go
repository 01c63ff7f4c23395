package optim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/internal/raw"
)

// Group is some of an optimiser's parameters, which share a learning rate and options.
type Group struct {
	o             *Optimizer
	parameters    []parameter
	rate          *tensor.Tensor
	steps         *tensor.Tensor // how many each parameter has had
	plain, scaled *formula
}

type parameter struct {
	name  string
	value *tensor.Tensor
	slots []*tensor.Tensor
}

// AddGroup gives the optimiser more parameters, with their own learning rate. Their options are
// the optimiser's, and then these.
func (o *Optimizer) AddGroup(parameters map[string]*tensor.Tensor, rate float64, options ...Option) (g *Group, err error) {
	err = o.do("Optimizer.AddGroup", func() error {
		s, err := o.settings.with(options, o.algorithm.options)
		if err != nil {
			return err
		} else if s.clipNorm != o.settings.clipNorm {
			return nd.Invalid("ClipNorm covers all the groups together; give it to %s", o.algorithm.name)
		}
		g, err = o.addGroup(parameters, rate, s)
		return err
	})
	return g, err
}

// Groups returns the groups in the order that they were added. The first has the constructor's parameters.
func (o *Optimizer) Groups() (groups []*Group) {
	_ = o.do("Optimizer.Groups", func() error { // one that cannot be used has none
		groups = slices.Clone(o.groups)
		return nil
	})
	return groups
}

// SetLearningRate is [Optimizer.SetLearningRate] for this group alone.
func (g *Group) SetLearningRate(rate float64) error {
	if g == nil {
		g = new(Group) // which is refused
	}
	return g.o.do("Group.SetLearningRate", func() error { return g.setRate(rate) })
}

func (g *Group) setRate(rate float64) error {
	if err := notNegative.check("the learning rate", rate); err != nil {
		return err
	}
	return g.rate.Fill(rate)
}

func (o *Optimizer) addGroup(named map[string]*tensor.Tensor, rate float64, s settings) (*Group, error) {
	g, widest := &Group{o: o}, nd.Float32
	for _, name := range slices.Sorted(maps.Keys(named)) {
		g.parameters, widest = append(g.parameters, parameter{name: name, value: named[name]}), max(widest, each.Computed(nd.Type(named[name].Type())))
	}
	if err := o.admit(g.parameters); err != nil {
		return nil, err
	}
	g.plain, g.scaled = o.algorithm.formula(s, widest, false), o.algorithm.formula(s, widest, true)
	err := o.e.Scope(func() error {
		g.rate, g.steps = tensor.Empty(o.e, tensor.Type(widest)), tensor.Zeros(o.e, tensor.Int32, len(named))
		state := map[string]*tensor.Tensor{fmt.Sprint("lr.", len(o.groups)): g.rate}
		for i := range g.parameters {
			p := &g.parameters[i]
			state[p.name+".step"] = g.steps.Select(0, i)
			for _, slot := range g.plain.slots {
				t, err := slot.of(p.value)
				if err != nil {
					return err
				}
				p.slots, state[p.name+"."+slot.name] = append(p.slots, t), t
			}
		}
		if err := g.setRate(rate); err != nil {
			return err
		}
		for name, t := range state {
			o.state[name] = t.Keep()
		}
		g.steps.Keep()
		return nil
	})
	if err != nil {
		return nil, err
	}
	o.groups = append(o.groups, g)
	return g, nil
}

// of returns the slot's first values for a parameter, laid out as that is.
func (s slot) of(p *tensor.Tensor) (*tensor.Tensor, error) {
	t := p.Engine().Tidy(func() *tensor.Tensor {
		return tensor.ZerosLike(p.Detach()).To(tensor.Type(each.Computed(nd.Type(p.Type()))))
	})
	if s.initial == 0 {
		return t, t.Err()
	}
	return t, t.Fill(s.initial)
}

// admit checks new parameters, against each other and against those in the groups.
func (o *Optimizer) admit(parameters []parameter) error {
	if len(parameters) == 0 {
		return nd.Invalid("there are no parameters")
	}
	var all []parameter
	for _, g := range o.groups {
		all = append(all, g.parameters...)
	}
	all = append(all, parameters...)
	arrays := make([]nd.Array, len(all))
	for i, p := range all {
		a, err := raw.Read(p.value)
		switch arrays[i] = a; {
		case err != nil:
			return fmt.Errorf("parameter %q: %w", p.name, err)
		case !a.Type.IsFloat() || a.Repeats():
			return nd.Invalid("parameter %q is %v with strides %v, and must be floats that do not repeat", p.name, a, a.Strides)
		case p.value.Engine() != o.e:
			return nd.Invalid("the parameters are of different engines; give each engine an optimiser")
		}
		for j, other := range all[:i] {
			if other.name == p.name || a.Overlaps(arrays[j]) {
				return nd.Invalid("parameters %q and %q share a name or elements; give each once", other.name, p.name)
			}
		}
		if p.value.RequiresGrad() && !p.value.IsLeaf() {
			return nd.Invalid("parameter %q was computed from a leaf, and would never have a gradient; Detach it, and call RequireGrad last", p.name)
		}
	}
	return nil
}
