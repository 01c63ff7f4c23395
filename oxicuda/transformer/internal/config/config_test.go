package config

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// with returns a file of four layers. A later setting replaces an earlier one.
func with(settings string) []byte {
	return []byte(`{"model_type": "llama", "num_hidden_layers": 4, ` + settings + `}`)
}

func parsed(t *testing.T, settings string) Config {
	c, err := Parse(with(settings))
	require.NoError(t, err, settings)
	return c
}

func TestSpellingsAgree(t *testing.T) {
	for old, present := range map[string]string{
		`"torch_dtype": "bfloat16", "rope_theta": 5e5, "rope_scaling": null`: `"dtype": "bfloat16", "rope_parameters": {"rope_type": "default", "rope_theta": 500000}`,
		`"rope_theta": 99, "rope_scaling": {"type": "linear", "factor": 2}`:  `"rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 99}`,
		`"eos_token_id": 7, "num_key_value_heads": null, "head_dim": null`:   `"eos_token_id": [7], "num_key_value_heads": 32, "head_dim": 128`,
		`"pretraining_tp": 2, "rope_interleaved": false, "pruned_heads": {}`: `"quantization_config": null, "partial_rotary_factor": 1.0, "_name_or_path": "x"`,
	} {
		assert.Equal(t, parsed(t, present), parsed(t, old), old)
	}
	assert.Equal(t, nd.Float16, parsed(t, `"torch_dtype": "float16"`).Type)
	assert.Empty(t, parsed(t, `"bos_token_id": null`).Begin)
	assert.Equal(t, []int32{5}, parsed(t, `"eos_token_id": [-1, 5, 32000]`).End)
	assert.Equal(t, 8192, parsed(t, `"rope_scaling": {"type": "yarn", "factor": 4}`).Context)
}

func TestWindows(t *testing.T) {
	for settings, want := range map[string][]int{
		`"model_type": "mistral"`:                                                                        {4096, 4096, 4096, 4096},
		`"model_type": "mistral", "sliding_window": null`:                                                {0, 0, 0, 0},
		`"model_type": "mistral", "max_position_embeddings": 4096`:                                       {0, 0, 0, 0},
		`"model_type": "qwen2", "sliding_window": 9, "max_window_layers": 1`:                             {0, 0, 0, 0},
		`"model_type": "qwen3", "sliding_window": 9, "max_window_layers": 1, "use_sliding_window": true`: {0, 9, 9, 9},
	} {
		c := parsed(t, settings)
		assert.Equal(t, want, c.Windows, settings)
		assert.Equal(t, want[0], c.Reach(), settings)
	}
}

var (
	unsupported = map[string]string{
		`"model_type": "gemma"`:                               "gemma",
		`"architectures": ["LlamaForSequenceClassification"]`: "LlamaForCausalLM",
		`"hidden_act": "gelu"`:                                "hidden_act",
		`"head_dim": 512`:                                     "head_dim",
		`"sliding_window": 5`:                                 "sliding_window",
		`"layer_types": ["linear_attention", "", "", ""]`:     "linear_attention",
		`"quantization_config": {"quant_method": "awq"}`:      "awq",
		`"quantization": {"bits": 4}`:                         "unquantised",
		`"auto_map": {"AutoModelForCausalLM": "own.Model"}`:   "auto_map",
		`"attn_logit_softcapping": 50`:                        "attn_logit_softcapping",
		`"no_rope_layers": [1]`:                               "no_rope_layers",
		`"partial_rotary_factor": 0.5`:                        "partial_rotary_factor",
		`"rope_parameters": {"partial_rotary_factor": 0.5}`:   "partial_rotary_factor",
		`"rope_scaling": {"type": "dynamic", "factor": 2}`:    "dynamic",
		`"rope_scaling": {"factor": 2}`:                       "factor",
		`"rope_parameters": {"mrope_section": [1]}`:           "mrope_section",
	}
	invalid = map[string]string{
		`"hidden_size": 0`:                                        "hidden_size",
		`"hidden_size": "64"`:                                     "hidden_size",
		`"num_attention_heads": 0`:                                "num_attention_heads",
		`"num_hidden_layers": 1000000000`:                         "num_hidden_layers",
		`"num_key_value_heads": 5`:                                "multiple",
		`"rms_norm_eps": -1`:                                      "rms_norm_eps",
		`"eos_token_id": "end"`:                                   "eos_token_id",
		`"layer_types": []`:                                       "layer_types",
		`"model_type": "mistral", "sliding_window": 0`:            "sliding_window",
		`"rope_theta": 0`:                                         "rope_theta",
		`"rope_scaling": {"type": "linear"}`:                      "factor",
		`"rope_scaling": {"type": "llama3", "factor": 8}`:         "low_freq_factor",
		`"rope_scaling": {"type": "yarn", "beta_slow": 64}`:       "beta_slow",
		`"rope_scaling": {"type": "yarn", "attention_factor": 0}`: "attention factor",
		`,`: "JSON",
	}
)

func TestRefusals(t *testing.T) {
	for kind, cases := range map[error]map[string]string{driver.ErrUnsupported: unsupported, driver.ErrInvalid: invalid} {
		for settings, cause := range cases {
			_, err := Parse(with(settings))
			require.ErrorIs(t, err, kind, settings)
			require.ErrorContains(t, err, cause, settings)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	_, err := Read(dir)
	require.ErrorIs(t, err, driver.ErrInvalid)
	path := filepath.Join(dir, "config.json")
	require.NoError(t, os.WriteFile(path, append([]byte("\ufeff"), with(`"vocab_size": 9`)...), 0o600))
	c, err := Read(path)
	require.NoError(t, err)
	assert.Equal(t, 9, c.Vocabulary)
}

// FuzzParse holds whatever is accepted to what the kernels assume.
func FuzzParse(f *testing.F) {
	for _, cases := range []map[string]string{unsupported, invalid} {
		for settings := range cases {
			f.Add(with(settings))
		}
	}
	f.Add(with(`"rope_scaling": {"type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 1}`))
	f.Add(with(`"rope_scaling": {"type": "yarn", "factor": 1e308, "original_max_position_embeddings": 1e308}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := Parse(text)
		if err != nil {
			return
		}
		require.Len(t, c.Frequencies, c.HeadSize/2)
		require.Zero(t, c.Heads%c.KVHeads)
		require.Positive(t, c.Context)
		for _, x := range c.Frequencies {
			require.True(t, x >= 0 && x < 2*math.Pi, x)
		}
	})
}
