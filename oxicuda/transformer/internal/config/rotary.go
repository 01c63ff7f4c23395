package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// rotary is rope_parameters, or its older name rope_scaling.
type rotary struct {
	Kind     string  `json:"rope_type"`
	OldKind  string  `json:"type"`
	Theta    float64 `json:"rope_theta"`
	Part     float64 `json:"partial_rotary_factor"`
	Factor   float64 `json:"factor"`
	Original float64 `json:"original_max_position_embeddings"`

	Low  float64 `json:"low_freq_factor"`
	High float64 `json:"high_freq_factor"`

	Scale    *float64 `json:"attention_factor"`
	Fast     float64  `json:"beta_fast"`
	Slow     float64  `json:"beta_slow"`
	Gain     float64  `json:"mscale"`
	GainAll  float64  `json:"mscale_all_dim"`
	Truncate bool     `json:"truncate"`
}

var (
	commonSettings = []string{"rope_type", "type", "rope_theta", "partial_rotary_factor", "original_max_position_embeddings"}
	rotarySettings = map[string][]string{
		"default": {},
		"linear":  {"factor"},
		"llama3":  {"factor", "low_freq_factor", "high_freq_factor"},
		"yarn":    {"factor", "attention_factor", "beta_fast", "beta_slow", "mscale", "mscale_all_dim", "truncate", "finetuned"},
	}
)

// rotary sets c's frequencies, their scale, and the context that they stretch to.
func (f *file) rotary(c *Config) error {
	name, settings := "rope_parameters", f.Rotary
	if len(f.OldRotary) > 0 {
		name, settings = "rope_scaling", f.OldRotary
	}
	r := rotary{Theta: f.Theta, Part: 1, Original: float64(f.Context), Truncate: true}
	text, _ := json.Marshal(settings) // which came from JSON
	if err := decode(text, &r); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.Kind, r.Original = cmp.Or(r.Kind, r.OldKind, "default"), *cmp.Or(f.OriginalContext, &r.Original)
	if r.Kind == "yarn" {
		r.Factor, r.Fast, r.Slow = cmp.Or(r.Factor, float64(f.Context)/r.Original), cmp.Or(r.Fast, 32), cmp.Or(r.Slow, 1)
	}
	if err := r.check(settings); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}

	c.Context, c.RotaryScale, c.Frequencies = f.Context, r.scale(), make([]float32, c.HeadSize/2)
	if r.Kind == "linear" || r.Kind == "yarn" { // whose files often keep the length from before the scaling
		c.Context = max(f.Context, int(min(r.Original*r.Factor, maxContext)))
	}
	for i := range c.Frequencies {
		frequency := math.Pow(r.Theta, -2*float64(i)/float64(c.HeadSize))
		if slowed := min(max(r.slowed(i, c.HeadSize, frequency), 0), 1); slowed > 0 {
			frequency *= 1 - slowed + slowed/r.Factor
		}
		c.Frequencies[i] = float32(frequency)
	}
	return nil
}

func (r *rotary) check(settings map[string]json.RawMessage) error {
	own, known := rotarySettings[r.Kind]
	if !known {
		return nd.Unsupported("the type is %.40q; those implemented are default, linear, llama3 and yarn", r.Kind)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(own, name) && !slices.Contains(commonSettings, name) && string(settings[name]) != "null" {
			return nd.Unsupported("%.40q is not implemented for the type %s; remove it to compute the model without it", name, r.Kind)
		}
	}
	switch {
	case r.Part != 1:
		return nd.Unsupported("partial_rotary_factor is %g, which is not implemented", r.Part)
	case r.Theta <= 1 || r.Original < 1:
		return nd.Invalid("rope_theta is %g and original_max_position_embeddings %g; both must be above 1", r.Theta, r.Original)
	case r.Kind != "default" && r.Factor < 1:
		return nd.Invalid("factor is %g; it must be at least 1", r.Factor)
	case r.Kind == "llama3" && (r.Low <= 0 || r.High < r.Low):
		return nd.Invalid("low_freq_factor is %g; it must be positive, and at most high_freq_factor, %g", r.Low, r.High)
	case r.Kind == "yarn" && (r.Slow < 1e-6 || r.Fast < r.Slow || r.Fast > 1e9):
		return nd.Invalid("beta_slow is %g and beta_fast %g; they must be in that order, from 1e-6 to 1e9", r.Slow, r.Fast)
	case !(r.scale() > 0 && r.scale() < 1e4):
		return nd.Invalid("the attention factor comes to %g; it must be between 0 and 10,000", r.scale())
	}
	return nil
}

// slowed returns how much of the factor divides a pair's frequency: none up to 0, and all from 1.
func (r *rotary) slowed(pair, size int, frequency float64) float64 {
	switch r.Kind {
	case "linear":
		return 1
	case "llama3":
		turns := r.Original * frequency / (2 * math.Pi)
		return (r.High - turns) / (r.High - r.Low)
	case "yarn":
		pairThatTurns := func(times float64) float64 {
			return float64(size) / 2 * math.Log(r.Original/(2*math.Pi*times)) / math.Log(r.Theta)
		}
		first, last := pairThatTurns(r.Fast), pairThatTurns(r.Slow)
		if r.Truncate {
			first, last = math.Floor(first), math.Ceil(last)
		}
		first, last = max(first, 0), min(last, float64(size-1))
		return (float64(pair) - first) / cmp.Or(last-first, 0.001)
	}
	return 0
}

func (r *rotary) scale() float64 {
	gain := func(weight float64) float64 { return 1 + 0.1*weight*math.Log(r.Factor) }
	switch {
	case r.Kind != "yarn":
		return 1
	case r.Scale != nil:
		return *r.Scale
	case r.Gain != 0 && r.GainAll != 0:
		return gain(r.Gain) / gain(r.GainAll)
	}
	return gain(1)
}
