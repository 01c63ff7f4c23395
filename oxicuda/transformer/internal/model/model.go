// Package model is a decoder's weights on a device, and its forward pass over a paged cache.
//
// A step has two halves, so that the host can run ahead of the device. [Cache.Plan], on
// the host, turns a batch into a [Shape] and a list of numbers. [Model.Forward] enqueues
// work that depends on the shape alone, and reads the numbers on the device:
//
//	shape, numbers, err := cache.Plan(numbers[:0], batch)
//	err = plan.Slice(0, shape.Len()).CopyFrom(s, numbers)
//	err = m.Forward(s, logits, cache, shape, plan, sampled)
//
// So a graph of Forward serves every batch of its shape, and a token that the device has
// chosen enters the next step through [Fed], before the host has seen it.
package model

import (
	"context"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
)

// Model is a decoder. It never changes, so any goroutine may use it.
type Model struct {
	config.Config // whose Type is that of the activations and the cache
}

// Options says how to load a model.
type Options struct {
	// Type is float32, float16 or bfloat16. Zero means the checkpoint's own.
	Type nd.Type
	// Bits, if 8 or 4, quantises the layers' matrices as they are loaded.
	Bits int
	// Progress, unless nil, is told how many of the weights' bytes have been read.
	Progress func(done, total int64)
}

// Load reads config.json and the safetensors files of a folder.
func Load(ctx context.Context, s *driver.Stream, dir string, options Options) (*Model, error) {
	return nil, nd.Unsupported("%s: no family of models can be loaded", dir)
}

// Close frees the weights, after the work that uses them.
func (m *Model) Close() {}

// Forward enqueues one step. It adds the batch's keys and values to the cache, and writes
// shape.Logits rows of Vocabulary scores at the start of logits: those that the batch
// asked for, in its order, and then padding. Plan starts with the numbers that came with
// the shape. Fed is what [Fed] refers to, and may be the zero Buffer.
//
// It never waits. A graph of it holds its temporaries, which grow with the tokens.
func (m *Model) Forward(s *driver.Stream, logits memory.Buffer[float32], cache *Cache, shape Shape, plan, fed memory.Buffer[int32]) error {
	return nd.Unsupported("the model has no weights")
}
