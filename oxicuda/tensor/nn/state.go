package nn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

// State returns every tensor that a model holds, under the name that PyTorch's state_dict would give it.
//
// A name is the path to the tensor, joined by dots, as in "blocks.0.out_proj.weight". It has a
// struct's field in snake case, a slice's index or a map's key, and nothing for an embedded
// field. The tag nn:"name" renames a field, and nn:"-" leaves it out. Fields need not be
// exported. An interface is looked into if it is empty, or if a method returns a tensor, as a [Layer]'s does.
//
// If two tensors would have one name, the tensor under that name carries an error.
func State(model any) map[string]*tensor.Tensor {
	return tensors(model, func(*tensor.Tensor) bool { return true })
}

// Parameters returns the part of [State] that an optimiser takes: the tensors that require
// gradients, and any that carry errors. One that has several names has only the first.
func Parameters(model any) map[string]*tensor.Tensor {
	seen := map[*tensor.Tensor]bool{}
	return tensors(model, func(t *tensor.Tensor) bool {
		first := !seen[t]
		seen[t] = true
		return first && (t.RequiresGrad() || t.Err() != nil)
	})
}

func tensors(model any, wanted func(*tensor.Tensor) bool) map[string]*tensor.Tensor {
	named := map[string]*tensor.Tensor{}
	for _, p := range parts(model, tensorType) {
		if !p.value.CanAddr() {
			continue // a tensor that no engine made
		}
		t := (*tensor.Tensor)(p.value.Addr().UnsafePointer())
		if !wanted(t) {
			continue
		}
		if other := named[p.name]; other != nil && other != t {
			t = t.Engine().Fail(invalid("State", "two tensors are called %q; rename one with a tag", p.name))
		}
		named[p.name] = t
	}
	return named
}

// Save writes a model's [State] to a safetensors file, whole or not at all.
func Save(path string, model any) error {
	state := State(model)
	if len(state) == 0 {
		return invalid("Save", "the model, a %T, holds no tensors", model)
	}
	return safetensors.Save(path, state, map[string]string{"format": "pt"})
}

// Load overwrites a model's [State] from a safetensors file, or from a checkpoint of package
// optim. If the two do not have the same tensors, it changes nothing. To load a part, use
// [safetensors.File.LoadInto].
func Load(path string, model any) error {
	f, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	state := State(model)
	extra := slices.DeleteFunc(f.Entries(), func(e safetensors.Entry) bool {
		// PyTorch's batch norms count their batches, for a kind of average that these do not take.
		return state[e.Name] != nil || strings.HasPrefix(e.Name, "optim/") || strings.HasSuffix(e.Name, "num_batches_tracked")
	})
	if len(extra) > 0 {
		return invalid("Load", "%s: the model has no place for %d of the tensors, such as %q; nn.State gives its names", path, len(extra), extra[0].Name)
	}
	if err := f.LoadInto(state); err != nil {
		return fmt.Errorf("nn.Load: %s: %w", path, err)
	}
	return nil
}
