// Package config reads a Hugging Face model's config.json.
package config

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Config is the shape and the settings of a decoder, whichever way its file spells them.
type Config struct {
	Family string  // the file's model_type
	Type   nd.Type // that of the weights, or zero if the file does not say

	Vocabulary, Hidden, Intermediate int
	Heads, KVHeads, HeadSize         int
	// Windows has an element for each layer: how many positions a token sees there,
	// counting its own, or zero for all.
	Windows []int
	// Context is the most tokens in a sequence.
	Context int

	Epsilon float64
	// Frequencies has the radians by which each pair of a head turns from one position
	// to the next, and RotaryScale multiplies the turned pair.
	Frequencies []float32
	RotaryScale float64

	Tied                         bool // the embedding is also the last layer
	HeadNorms                    bool // queries and keys are normalised, head by head
	QKVBias, OutputBias, MLPBias bool

	// Begin and End are bos_token_id and eos_token_id. Either may be empty.
	Begin, End []int32
}

// Reach returns the widest of the windows, or zero if some layer sees everything.
func (c *Config) Reach() int {
	if slices.Contains(c.Windows, 0) {
		return 0
	}
	return slices.Max(c.Windows)
}
