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
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/fused"
)

// Model is a decoder. It never changes, so any goroutine may use it.
type Model struct {
	config.Config // whose Type is that of the activations and the cache

	embedding, norm, rates nd.Array
	layers                 []weights
	head                   fused.Matrix
	owned                  nd.Temporaries // all of those
	tuning                 fused.Tuning
}

// weights is one layer.
type weights struct {
	attentionNorm, headNorms, mlpNorm nd.Array
	qkv, output, gateUp, down         fused.Matrix
}

// Close frees the weights, after the work that uses them.
func (m *Model) Close() { m.owned.Close() }
