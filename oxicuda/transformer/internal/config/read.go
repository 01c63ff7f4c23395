package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Read reads a config.json. Its errors name the file.
func Read(path string) (Config, error) {
	text, err := ReadJSON(path)
	if err != nil {
		return Config{}, err
	}
	c, err := Parse(text)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// ReadJSON returns the text of one of a model's small files, without a byte-order mark.
func ReadJSON(path string) ([]byte, error) {
	const most = 64 << 20
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > most) {
		return nil, nd.Invalid("%s is not a plain file of at most %d MiB", path, most>>20)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, most))
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// file is the settings that we implement, under the names that transformers has for them.
type file struct {
	Family        string   `json:"model_type"`
	Architectures []string `json:"architectures"`
	Type          string   `json:"dtype"`
	OldType       string   `json:"torch_dtype"`

	Vocabulary   int     `json:"vocab_size"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	KVHeads      *int    `json:"num_key_value_heads"`
	HeadSize     *int    `json:"head_dim"`
	Context      int     `json:"max_position_embeddings"`
	Activation   string  `json:"hidden_act"`
	Epsilon      float64 `json:"rms_norm_eps"`

	Tied          bool `json:"tie_word_embeddings"`
	AttentionBias bool `json:"attention_bias"`
	MLPBias       bool `json:"mlp_bias"`

	Window     *int     `json:"sliding_window"`
	UseWindow  bool     `json:"use_sliding_window"`
	FullLayers int      `json:"max_window_layers"`
	LayerTypes []string `json:"layer_types"`

	Theta           float64                    `json:"rope_theta"`
	Rotary          map[string]json.RawMessage `json:"rope_parameters"`
	OldRotary       map[string]json.RawMessage `json:"rope_scaling"`
	OriginalContext *float64                   `json:"original_max_position_embeddings"`

	Begin tokens `json:"bos_token_id"`
	End   tokens `json:"eos_token_id"`
}

// tokens is a number, a list or null.
type tokens []int32

func (t *tokens) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && text[0] != 'n' {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return json.Unmarshal(text, (*[]int32)(t))
}

// within drops the tokens that a model does not have, such as -1 for none.
func (t tokens) within(vocabulary int) []int32 {
	return slices.DeleteFunc(t, func(token int32) bool { return token < 0 || int(token) >= vocabulary })
}

// defaults returns what a family's file means by leaving a setting out, and the class that predicts tokens.
func defaults(family string) (f file, class string, err error) {
	f = file{Vocabulary: 32000, Hidden: 4096, Layers: 32, Heads: 32, Activation: "silu", Epsilon: 1e-6, Theta: 10000, Begin: tokens{1}, End: tokens{2}}
	switch family {
	case "llama":
		f.Intermediate, f.Context = 11008, 2048
		return f, "LlamaForCausalLM", nil
	case "mistral":
		f.Intermediate, f.Context, f.KVHeads, f.Window = 14336, 131072, new(8), new(4096)
		return f, "MistralForCausalLM", nil
	case "qwen2", "qwen3":
		f.Vocabulary, f.Intermediate, f.Context, f.KVHeads, f.Begin, f.End = 151936, 22016, 32768, new(32), nil, nil
		if f.Window, f.FullLayers = new(4096), 28; family == "qwen2" {
			return f, "Qwen2ForCausalLM", nil
		}
		f.HeadSize = new(128)
		return f, "Qwen3ForCausalLM", nil
	}
	return f, "", nd.Unsupported("model_type is %.40q; the families that can be run are llama, mistral, qwen2 and qwen3", family)
}

// Parse is Read for a file's text. A setting that is not implemented is a
// driver.ErrUnsupported, and one that makes no sense a driver.ErrInvalid.
func Parse(text []byte) (Config, error) {
	var all map[string]any
	if err := decode(text, &all); err != nil {
		return Config{}, err
	}
	family, _ := all["model_type"].(string)
	f, class, err := defaults(family)
	if err != nil {
		return Config{}, err
	}
	if err := cmp.Or(refuse(all), decode(text, &f)); err != nil {
		return Config{}, err
	}
	if err := f.check(class); err != nil {
		return Config{}, err
	}
	c := Config{
		Family: family, Vocabulary: f.Vocabulary, Hidden: f.Hidden, Intermediate: f.Intermediate,
		Heads: f.Heads, KVHeads: *f.KVHeads, HeadSize: *f.HeadSize, Epsilon: f.Epsilon,
		Tied: f.Tied, HeadNorms: family == "qwen3", MLPBias: f.MLPBias,
		QKVBias: f.AttentionBias || family == "qwen2", OutputBias: f.AttentionBias && family != "qwen2",
		Begin: f.Begin.within(f.Vocabulary), End: f.End.within(f.Vocabulary),
		Type: map[string]nd.Type{"float32": nd.Float32, "float16": nd.Float16, "bfloat16": nd.BFloat16}[cmp.Or(f.Type, f.OldType)],
	}
	if err := f.rotary(&c); err != nil {
		return Config{}, err
	}
	if c.Windows, err = f.windows(c.Context); err != nil {
		return Config{}, err
	}
	return c, nil
}

func decode(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return nd.Invalid("%s cannot be a JSON %.40s", wrong.Field, wrong.Value)
	} else if err != nil {
		return nd.Invalid("it is not a JSON object (%v); download it again", err)
	}
	return nil
}

const (
	maxContext  = 1 << 28
	maxHeadSize = 256
)

// check refuses sizes that no model has, and works out those that follow from the others.
func (f *file) check(class string) error {
	f.KVHeads, f.HeadSize = cmp.Or(f.KVHeads, &f.Heads), cmp.Or(f.HeadSize, new(f.Hidden/max(f.Heads, 1)))
	for _, size := range []struct {
		name    string
		n, most int
	}{
		{"vocab_size", f.Vocabulary, 1 << 24}, {"hidden_size", f.Hidden, 1 << 20}, {"intermediate_size", f.Intermediate, 1 << 22},
		{"num_hidden_layers", f.Layers, 1 << 12}, {"num_attention_heads", f.Heads, 1 << 12}, {"num_key_value_heads", *f.KVHeads, f.Heads},
		{"head_dim", *f.HeadSize, 1 << 20}, {"max_position_embeddings", f.Context, maxContext},
	} {
		if size.n < 1 || size.n > size.most {
			return nd.Invalid("%s is %d; it must be from 1 to %d", size.name, size.n, size.most)
		}
	}
	switch {
	case len(f.Architectures) > 0 && !slices.Contains(f.Architectures, class) && f.Architectures[0] != "LLaMAForCausalLM":
		return nd.Unsupported("architectures has %.60q; text is generated by a %s", f.Architectures[0], class)
	case f.Activation != "silu" && f.Activation != "swish":
		return nd.Unsupported("hidden_act is %.40q, and only silu is implemented", f.Activation)
	case f.Heads%*f.KVHeads != 0:
		return nd.Invalid("num_attention_heads is %d, which is not a multiple of num_key_value_heads, %d", f.Heads, *f.KVHeads)
	case *f.HeadSize%2 != 0 || *f.HeadSize > maxHeadSize:
		return nd.Unsupported("head_dim is %d; it must be even, and at most %d", *f.HeadSize, maxHeadSize)
	case f.Epsilon < 1e-30 || f.Epsilon > 1:
		return nd.Invalid("rms_norm_eps is %g; it must be from 1e-30 to 1", f.Epsilon)
	}
	return nil
}

// windows returns Config.Windows.
func (f *file) windows(context int) ([]int, error) {
	window, firstSliding := *cmp.Or(f.Window, new(context)), 0
	if f.Family == "qwen2" || f.Family == "qwen3" {
		if firstSliding = f.FullLayers; !f.UseWindow {
			window = context
		}
	}
	switch {
	case window < 1:
		return nil, nd.Invalid("sliding_window is %d; use null for no limit", window)
	case window < context && f.Family == "llama":
		return nil, nd.Unsupported("sliding_window is %d, but a llama has none; if the model was trained with it, make model_type mistral", window)
	case f.LayerTypes != nil && len(f.LayerTypes) != f.Layers:
		return nil, nd.Invalid("layer_types has %d entries for %d layers", len(f.LayerTypes), f.Layers)
	}
	windows := make([]int, f.Layers)
	for i := range windows {
		slides := i >= firstSliding
		if f.LayerTypes != nil {
			if slides = f.LayerTypes[i] == "sliding_attention"; !slides && f.LayerTypes[i] != "full_attention" {
				return nil, nd.Unsupported("layer_types has %.40q; only full_attention and sliding_attention are implemented", f.LayerTypes[i])
			}
		}
		if slides && window < context {
			windows[i] = window
		}
	}
	return windows, nil
}

// foreign has settings of related models that would change the result, each with the value at which it does not.
var foreign = map[string]any{
	"add_cross_attention": false, "alibi": false, "is_causal": true, "is_encoder_decoder": false, "use_bidirectional_attention": false,
	"attention_chunk_size": nil, "dual_chunk_attention_config": nil, "per_layer_config": nil, "pruned_heads": nil,
	"attn_logit_softcapping": nil, "final_logit_softcapping": nil, "clip_qkv": nil, "query_pre_attn_scalar": nil, "use_qk_norm": false,
	"attention_multiplier": nil, "embedding_multiplier": 1.0, "residual_multiplier": 1.0, "logits_scaling": 1.0, "logit_scale": 1.0,
	"scale_emb": 1.0, "scale_depth": nil, "num_experts": 0.0, "num_local_experts": 0.0, "n_routed_experts": 0.0,
	"partial_rotary_factor": 1.0, "rotary_pct": 1.0, "rope_interleaved": false, "rope_traditional": false, "use_mrope": false, "no_rope_layers": nil,
}

// refuse returns an error for the first setting that we know of and do not implement.
func refuse(all map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		object, isObject := all[name].(map[string]any)
		if all[name] == nil || isObject && len(object) == 0 {
			continue
		}
		switch harmless, known := foreign[name]; {
		case name == "quantization_config" || name == "compression_config" || name == "quantization":
			method, _ := object["quant_method"].(string)
			return nd.Unsupported("%s says that the weights are quantised (%.40s), which cannot be read; get the unquantised model, which can be quantised as it loads",
				name, cmp.Or(method, "by an unnamed method"))
		case name == "auto_map" && object["AutoModelForCausalLM"] != nil:
			return nd.Unsupported("auto_map says that the model has Python code of its own; remove it if the standard %v computes the same", all["model_type"])
		case known && all[name] != harmless:
			return nd.Unsupported("%s is %.40s, which is not implemented", name, fmt.Sprint(all[name]))
		}
	}
	return nil
}
