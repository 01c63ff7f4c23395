package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer/internal/pattern"
)

// Load reads a tokenizer.json file. The path names the file, or the folder that holds it.
func Load(path string) (*Tokenizer, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "tokenizer.json")
	}
	text, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Load: %w", err)
	}
	t, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Load %s: %w", path, err)
	}
	return t, nil
}

// LoadBytes reads the contents of a tokenizer.json file. It keeps no reference to data.
func LoadBytes(data []byte) (*Tokenizer, error) {
	t, err := parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("tokenizer.LoadBytes: %w", err)
	}
	return t, nil
}

// readFile reads no further than it takes to tell that a file is too large.
func readFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var text strings.Builder
	if info, err := f.Stat(); err == nil {
		text.Grow(int(min(info.Size(), maxFile+1)))
	}
	_, err = io.Copy(&text, io.LimitReader(f, maxFile+1))
	return text.String(), err
}

// file is a tokenizer.json, but for the model's vocabulary and merges.
type file struct {
	Version       string
	Truncation    *truncationSpec
	Padding       *paddingSpec
	AddedTokens   []addedToken      `json:"added_tokens"`
	Normalizer    *normalizerSpec   `json:"normalizer"`
	PreTokenizer  *preTokenizerSpec `json:"pre_tokenizer"`
	PostProcessor *processorSpec    `json:"post_processor"`
	Decoder       *decoderSpec
	Model         *modelSpec
}

func parse(text string) (*Tokenizer, error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	switch {
	case len(text) > maxFile:
		return nil, unsupported("the file is over %d MiB", maxFile>>20)
	case strings.HasPrefix(text, "version https://git-lfs"):
		return nil, malformed("it is a Git LFS pointer; fetch the file with git lfs pull")
	case !utf8.ValidString(text):
		return nil, malformed("it is not UTF-8 text; save it as UTF-8, or convert a SentencePiece model with transformers")
	}
	rest, vocab, merges, err := cutTables(text)
	if err != nil {
		return nil, err
	}
	var f file
	if err := unmarshal(rest, &f); err != nil {
		return nil, err
	}
	if err := checkRequired(rest); err != nil {
		return nil, err
	}
	if v := cmp.Or(f.Version, "1.0"); v != "1.0" {
		return nil, unsupported("version %q of the format", v)
	}

	t := new(Tokenizer)
	model, err := f.Model.build(&t.vocab, vocab, merges)
	if err != nil {
		return nil, err
	}
	if t.normalizer, err = f.Normalizer.build(); err != nil {
		return nil, err
	}
	if t.split, err = f.PreTokenizer.build(model, f.Normalizer); err != nil {
		return nil, err
	}
	if err := t.addTokens(f.AddedTokens); err != nil {
		return nil, err
	}
	if t.templates, err = f.PostProcessor.build(t.Len()); err != nil {
		return nil, err
	}
	if err := t.decoding.configure(f.Decoder); err != nil {
		return nil, err
	}
	if t.batch, err = t.batchSettings(f.Truncation, f.Padding); err != nil {
		return nil, err
	}
	return t, nil
}

// unmarshal refuses a setting that it does not know, since that might change the ids.
func unmarshal(text string, f *file) error {
	d := json.NewDecoder(strings.NewReader(text))
	d.DisallowUnknownFields()
	err := d.Decode(f)
	if err == nil {
		return nil
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return unsupported("the setting %s", name)
	}
	return malformed("%v", err)
}

// patternSpec is what a Split or a Replace looks for.
type patternSpec struct{ String, Regex string }

func (p patternSpec) build() (pattern.Finder, error) {
	if p.String != "" {
		return pattern.Literal(p.String), nil
	}
	find, err := pattern.Compile(p.Regex)
	if err != nil {
		return nil, unsupported("the pattern %.200q: %v", p.Regex, err)
	}
	return find, nil
}

func (p patternSpec) replacer(content string) (func(string) string, error) {
	find, err := p.build()
	return func(text string) string { return find.Replace(text, content) }, err
}

// orTrue returns a setting that is on unless the file turns it off.
func orTrue(setting *bool) bool { return setting == nil || *setting }
