package transformer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
)

const adviceFile = "generation_config.json"

// advice is what generation_config.json says.
type advice struct {
	End          oneOrMany[int32]  `json:"eos_token_id"`
	Stop         oneOrMany[string] `json:"stop_strings"`
	MaxNewTokens int               `json:"max_new_tokens"`
	Penalty      float64           `json:"repetition_penalty"`
	Sample       bool              `json:"do_sample"`
	Temperature  float64           `json:"temperature"`
	TopK         int               `json:"top_k"`
	TopP         float64           `json:"top_p"`

	lacking []string // settings that change the text, and are not implemented
}

// neutral has, for each such setting, the value that turns it off, as fmt prints it.
var neutral = map[string]string{
	"num_beams": "1", "num_beam_groups": "1", "penalty_alpha": "0", "dola_layers": "", "guidance_scale": "1",
	"min_p": "0", "top_h": "", "typical_p": "1", "epsilon_cutoff": "0", "eta_cutoff": "0",
	"min_length": "0", "min_new_tokens": "0", "no_repeat_ngram_size": "0", "exponential_decay_length_penalty": "",
	"bad_words_ids": "[]", "force_words_ids": "[]", "suppress_tokens": "[]", "begin_suppress_tokens": "[]", "sequence_bias": "[]",
	"forced_bos_token_id": "", "forced_eos_token_id": "", "encoder_repetition_penalty": "1", "encoder_no_repeat_ngram_size": "0",
	"token_healing": "false", "watermarking_config": "",
}

type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(list))
}

func readAdvice(dir string) (advice, error) {
	a := advice{Temperature: 1, TopK: 50} // transformers' defaults
	data, err := config.ReadJSON(filepath.Join(dir, adviceFile))
	if errors.Is(err, fs.ErrNotExist) {
		return a, nil
	} else if err != nil {
		return a, err
	}
	var all map[string]any
	if err = json.Unmarshal(data, &all); err == nil {
		err = json.Unmarshal(data, &a)
	}
	if err != nil {
		return a, nd.Invalid("%s is damaged: %v; download it again", adviceFile, err)
	}
	if all["top_p"] == 0.0 { // which keeps one token, where a Request's zero keeps all
		a.TopK = 1
	}
	for _, name := range slices.Sorted(maps.Keys(neutral)) {
		if value := all[name]; value != nil && fmt.Sprint(value) != neutral[name] {
			a.lacking = append(a.lacking, name)
		}
	}
	return a, nil
}

// Suggested returns a request without a prompt, with the settings of the folder's generation_config.json.
// If that asks for something that is not implemented, such as beam search, the request has the other
// settings, and the error names it and matches [driver.ErrUnsupported].
func (m *Model) Suggested() (r Request, err error) {
	defer wrap(&err, "transformer.Model.Suggested")
	a := m.advice
	r = Request{MaxTokens: a.MaxNewTokens, Stop: slices.Clone(a.Stop), RepetitionPenalty: a.Penalty}
	if a.Sample {
		r.Temperature, r.TopK, r.TopP = a.Temperature, max(a.TopK, 0), a.TopP
	}
	if len(a.lacking) > 0 {
		return r, nd.Unsupported("%s sets %s, which cannot be followed; do without", adviceFile, strings.Join(a.lacking, ", "))
	}
	return r, nil
}
