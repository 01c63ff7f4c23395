package optim

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
	"github.com/oxicuda-go/oxicuda/rand"
)

// Checkpoint is all that a training run needs in order to go on, to the same bits on the
// same device. Fill it in once the model and the optimisers are built. Only the Engine is required.
//
// Its file is a safetensors file in which the model's tensors have their own names.
// Everything else has a name that starts with "optim/".
type Checkpoint struct {
	_          struct{}
	Engine     *tensor.Engine            // for its generator
	Model      map[string]*tensor.Tensor // as nn.State returns it
	Optimizers []*Optimizer              // with their learning rates, but not their options
	Scaler     *Scaler
	Step       int               // the caller's count of steps
	Notes      map[string]string // anything else, such as the place in a data set
}

// The file's names, and the version of what they mean.
const (
	reserved     = "optim/"
	versionKey   = reserved + "version"
	generatorKey = reserved + "generator"
	stepKey      = reserved + "step"
	notePrefix   = reserved + "note/"

	version = "1"
)

// Save waits for the engine's stream, and writes the checkpoint. After a failure or a crash the
// file is whole, either as it was or as it should be. In a scope that has failed it writes nothing.
func (c *Checkpoint) Save(path string) error {
	if err := c.save(path); err != nil {
		return fmt.Errorf("optim.Checkpoint.Save: %w", err)
	}
	return nil
}

func (c *Checkpoint) save(path string) error {
	tensors, metadata, err := c.contents()
	if err != nil {
		return err
	}
	generator, err := c.Engine.Generator().MarshalBinary()
	if err != nil {
		return err
	}
	metadata["format"], metadata[versionKey] = "pt", version
	metadata[generatorKey], metadata[stepKey] = hex.EncodeToString(generator), strconv.Itoa(c.Step)
	for key, note := range c.Notes {
		metadata[notePrefix+key] = note
	}
	return safetensors.Save(path, tensors, metadata)
}

// contents returns the file's tensors, and the metadata that names each optimiser's algorithm.
func (c *Checkpoint) contents() (tensors map[string]*tensor.Tensor, algorithms map[string]string, err error) {
	if c == nil {
		return nil, nil, nd.Invalid("the checkpoint is nil")
	} else if err := c.Engine.Err(); err != nil {
		return nil, nil, err
	}
	for name := range c.Model {
		if strings.HasPrefix(name, reserved) {
			return nil, nil, nd.Invalid("the model has a tensor called %q; give it a name that does not start with %q", name, reserved)
		}
	}
	tensors, algorithms = map[string]*tensor.Tensor{}, map[string]string{}
	add := func(prefix string, state map[string]*tensor.Tensor) {
		for name, t := range state {
			tensors[prefix+name] = t
		}
	}
	maps.Copy(tensors, c.Model)
	add(reserved+"scaler/", c.Scaler.State())
	for i, o := range c.Optimizers {
		prefix, state := fmt.Sprint(reserved, i, "/"), o.State()
		if state == nil {
			return nil, nil, nd.Invalid("optimiser %d is nil or closed", i)
		}
		add(prefix, state)
		algorithms[prefix+"algorithm"] = o.algorithm.name
	}
	return tensors, algorithms, nil
}

// Load overwrites the tensors and the generator, and sets Step and Notes. It changes nothing if the
// file is of another model, other optimisers or a later format. If there is no file, the error
// matches [io/fs.ErrNotExist].
func (c *Checkpoint) Load(path string) error {
	f, err := safetensors.Open(path)
	if err != nil {
		return fmt.Errorf("optim.Checkpoint.Load: %w", err)
	}
	defer f.Close()
	if err := c.load(f); err != nil {
		return fmt.Errorf("optim.Checkpoint.Load: %s: %w", path, err)
	}
	return nil
}

func (c *Checkpoint) load(f *safetensors.File) error {
	metadata := f.Metadata()
	switch found, ok := metadata[versionKey]; {
	case !ok:
		return nd.Invalid("it is not a checkpoint; load weights alone with nn.Load")
	case found != version:
		return nd.Unsupported("it has version %.20q of the format, and this release reads version %s; upgrade", found, version)
	}
	step, err1 := strconv.Atoi(metadata[stepKey])
	generator, err2 := hex.DecodeString(metadata[generatorKey])
	if err := cmp.Or(err1, err2, new(rand.Philox).UnmarshalBinary(generator)); err != nil {
		return fmt.Errorf("%w: its step or generator is damaged: %w", safetensors.ErrFormat, err)
	}
	tensors, algorithms, err := c.contents()
	if err != nil {
		return err
	}
	for key, name := range algorithms {
		if metadata[key] != name {
			return nd.Invalid("its %s is %.20q, not %s; build the optimisers that saved it", key, metadata[key], name)
		}
	}
	for _, e := range f.Entries() {
		if _, ok := tensors[e.Name]; !ok {
			return nd.Invalid("there is no place for its tensor %q; build the model, optimisers and scaler that saved it", e.Name)
		}
	}
	if err := f.LoadInto(tensors); err != nil {
		return err
	}
	c.Step, c.Notes = step, map[string]string{}
	for key, note := range metadata {
		if key, ok := strings.CutPrefix(key, notePrefix); ok {
			c.Notes[key] = note
		}
	}
	return c.Engine.Generator().UnmarshalBinary(generator)
}
