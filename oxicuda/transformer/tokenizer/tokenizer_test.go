package tokenizer_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer"
)

var families = []string{"llama2", "llama3", "bert", "unigram"}

const mixed = "The fox's 1234 你好İstanbul 👍🏽 cafe\u0301  <s>[CLS]\n"

func fixture(family string) string { return filepath.Join("testdata", family+".json") }

func load(t testing.TB, family string) *tokenizer.Tokenizer {
	tok, err := tokenizer.Load(fixture(family))
	require.NoError(t, err)
	return tok
}

// parseWith loads a fixture with the parts in a JSON object in place of its own.
func parseWith(t *testing.T, family, object string) (*tokenizer.Tokenizer, error) {
	var changes parts
	require.NoError(t, json.Unmarshal([]byte(object), &changes))
	return tokenizer.LoadBytes(edited(t, fixture(family), changes))
}

func encode(t testing.TB, tok *tokenizer.Tokenizer, text string, opts ...tokenizer.Option) []int32 {
	ids, err := tok.Encode(text, opts...)
	require.NoError(t, err)
	return ids
}

func TestLoadTakesAFolderAndAFileSavedOnWindows(t *testing.T) {
	dir := t.TempDir()
	_, err := tokenizer.Load(dir)
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, "tokenizer.json")

	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, edited(t, fixture("llama3"), nil), "", "\t"))
	text := "\uFEFF" + strings.NewReplacer("\n", "\r\n", "Ġ", `\u0120`).Replace(indented.String())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tokenizer.json"), []byte(text), 0o600))
	tok, err := tokenizer.Load(dir)
	require.NoError(t, err)
	assert.Equal(t, encode(t, load(t, "llama3"), mixed), encode(t, tok, mixed))
}

func TestModelWithoutAType(t *testing.T) {
	for _, family := range families {
		tok, err := parseWith(t, family, `{"model": {"type": null}}`)
		require.NoError(t, err)
		assert.Equal(t, encode(t, load(t, family), mixed), encode(t, tok, mixed))
	}
}

func TestDamagedFiles(t *testing.T) {
	whole := string(edited(t, fixture("bert"), nil))
	for text, cause := range map[string]string{
		"":                               "download it again",
		whole[:len(whole)/2]:             "download it again",
		whole + "}":                      "line 2",
		"<html>":                         `"<html>"`,
		"\xff\xfe{\x00":                  "UTF-8",
		`{"model_max_length": 512}`:      "another of the model's files",
		"version https://git-lfs.github": "git lfs pull",
	} {
		_, err := tokenizer.LoadBytes([]byte(text))
		assert.ErrorIs(t, err, tokenizer.ErrFormat)
		assert.ErrorContains(t, err, cause)
	}
	for _, c := range [][3]string{
		{"llama3", `{"model": {"vocab": {"a": -1}}}`, "an id from 0"},
		{"llama3", `{"model": {"vocab": {"a": 4194304}}}`, "an id from 0"},
		{"llama3", `{"model": {"merges": ["q q"]}}`, "a merge"},
		{"llama3", `{"added_tokens": 3}`, "added_tokens"},
		{"llama2", `{"normalizer": {"prepend": "_"}}`, "no type"},
		{"llama2", `{"decoder": {"type": "Sequence", "decoders": [{"type": "Strip", "content": " ", "start": null}]}}`, `no "start"`},
		{"unigram", `{"model": {"unk_id": 9999}}`, "unk_id"},
		{"unigram", `{"model": {"vocab": []}}`, "0 tokens"},
		{"unigram", `{"model": {"vocab": [["a", "b"]]}}`, "a score"},
		{"unigram", `{"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}}`, "cut short"},
		{"unigram", `{"pre_tokenizer": {"type": "Metaspace"}}`, "one character"},
		{"bert", `{"post_processor": {"type": "BertProcessing", "cls": ["a", 9999], "sep": ["b", 1]}}`, "9999"},
		{"bert", `{"post_processor": {"type": "TemplateProcessing", "single": [{"Sequence": {"id": "B"}}]}}`, "[A]"},
		{"bert", `{"post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "x"}}]}}`, `"x"`},
		{"bert", `{"padding": {"strategy": {"Fixed": -1}}}`, "negative"},
	} {
		_, err := parseWith(t, c[0], c[1])
		assert.ErrorIs(t, err, tokenizer.ErrFormat, c[1])
		assert.ErrorContains(t, err, c[2])
	}
}

func TestWhatIsNotImplementedFailsAtLoad(t *testing.T) {
	cases := map[string]string{
		`{"version": "2.0"}`:                            "2.0",
		`{"model": {"type": "WordLevel"}}`:              "WordLevel",
		`{"model": {"dropout": 0.1}}`:                   "dropout",
		`{"model": {"end_of_word_suffix": "</w>"}}`:     "end_of_word_suffix",
		`{"model": {"novelty": true}}`:                  "novelty",
		`{"normalizer": {"type": "Nmt"}}`:               "Nmt",
		`{"pre_tokenizer": {"type": "UnicodeScripts"}}`: "UnicodeScripts",
		`{"post_processor": {"type": "Other"}}`:         "Other",
		`{"decoder": {"type": "CTC"}}`:                  "CTC",

		`{"decoder": {"type": "Strip", "content": " ", "start": 1}}`:                               "after Fuse",
		`{"decoder": {"type": "Sequence", "decoders": [{"type": "Fuse"}, {"type": "ByteLevel"}]}}`: "after Fuse",
		`{"pre_tokenizer": {"type": "Metaspace", "replacement": "_", "prepend_scheme": "first"}}`:  "first",
	}
	for pattern, cause := range map[string]string{
		`(a+)+`: "repetition", `a+?`: "lazy", `a*`: "empty", `a$`: "anchor", `(?<=a)b`: "group", `\w`: `\w`,
		`\p{Han}`: "property", `[a&&b]`: "intersection", `[[:alpha:]]`: "POSIX", `(?i:ss)`: "ASCII", `[b-a]`: "range",
		`a{2,1}`: "bounds", `(a`: "unclosed", `a)`: "unmatched", `[a`: "early end", strings.Repeat("(", 5000): "4096",
	} {
		cases[fmt.Sprintf(`{"pre_tokenizer": {"type": "Split", "pattern": {"Regex": %q}, "behavior": "Isolated"}}`, pattern)] = cause
	}
	for object, cause := range cases {
		_, err := parseWith(t, "llama2", object)
		assert.ErrorIs(t, err, tokenizer.ErrUnsupported, object)
		assert.ErrorContains(t, err, cause)
	}
}

func TestBadInput(t *testing.T) {
	tok := load(t, "bert")
	refused := func(cause string, err error) {
		t.Helper()
		assert.ErrorIs(t, err, tokenizer.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
	for text, cause := range map[string]string{
		"caf\xe9": "byte 3", "\uFFFD\xe4\xbd": "byte 3", "\xed\xa0\x80": "byte 0", "a\xc0\x80": "byte 1",
	} {
		_, err := tok.Encode(text)
		refused(cause, err)
	}
	_, err := tok.Encode(string(make([]byte, 64<<20+1)))
	refused("64 MiB", err)
	_, err = tok.Encode("a", tokenizer.PadTo(8))
	refused("EncodeBatch", err)
	_, err = tok.EncodeBatch([]string{"a", "\xff"})
	refused("row 1", err)
	_, err = load(t, "llama3").EncodeBatch([]string{"a", "a b c"})
	refused("PadWith", err)
	for cause, opt := range map[string]tokenizer.Option{
		"Truncate(-1)": tokenizer.Truncate(-1), "no room": tokenizer.Truncate(1),
		"PadTo(-1)": tokenizer.PadTo(-1), "smaller batches": tokenizer.PadTo(1 << 27), "PadWith(-1)": tokenizer.PadWith(-1),
	} {
		_, err = tok.EncodeBatch([]string{"a", "b"}, opt)
		refused(cause, err)
	}

	tok, err = parseWith(t, "unigram", `{"model": {"unk_id": null}}`)
	require.NoError(t, err)
	_, err = tok.Encode("the ☃")
	refused("☃", err)
}

func TestOptionsOverrideTheFile(t *testing.T) {
	tok, err := parseWith(t, "bert", `{"truncation": {"max_length": 4, "strategy": "LongestFirst"},
		"padding": {"strategy": {"Fixed": 6}, "pad_id": 1}}`)
	require.NoError(t, err)
	const cls, sep, pad = 2, 3, 1
	ids := encode(t, tok, "a b c")
	require.Len(t, ids, 5, "Encode neither truncates nor pads")
	a, b, c := int64(ids[1]), int64(ids[2]), int64(ids[3])

	check := func(want []int64, opts ...tokenizer.Option) {
		t.Helper()
		batch, err := tok.EncodeBatch([]string{"a b c"}, opts...)
		require.NoError(t, err)
		assert.Equal(t, want, batch.IDs)
	}
	check([]int64{cls, a, b, sep, pad, pad})
	check([]int64{cls, a, b, c, sep}, tokenizer.Truncate(0), tokenizer.PadTo(0))
	check([]int64{9, 9, cls, b, c, sep}, tokenizer.TruncateLeft(), tokenizer.PadLeft(), tokenizer.PadWith(9))
	assert.Equal(t, []int32{cls, ids[1], sep}, encode(t, tok, "a b c", tokenizer.Truncate(3)))

	// Of two texts that are both cut, the longer keeps the odd token.
	batch, err := tok.EncodePairs([][2]string{{"a a a a", "b b b"}, {"a a a", "b b b"}}, tokenizer.Truncate(6))
	require.NoError(t, err)
	assert.Equal(t, []int64{cls, a, a, sep, b, sep, cls, a, sep, b, b, sep}, batch.IDs)

	batch, err = tok.EncodeBatch(nil)
	require.NoError(t, err)
	assert.Empty(t, batch.IDs)
}

func TestDamagedBytes(t *testing.T) {
	tok := load(t, "llama2")
	var ids []int32
	for _, b := range []byte("☃\xffé\xe2\x98") {
		id, ok := tok.ID(fmt.Sprintf("<0x%02X>", b))
		require.True(t, ok)
		ids = append(ids, id)
	}
	assert.Equal(t, "☃\uFFFDé\uFFFD\uFFFD", streamed(t, tok, ids))
	assert.Equal(t, "☃", streamed(t, tok, slices.Insert(ids[:3], 1, -100, int32(tok.Len()), 2)), "skipped ids split no character")
}

// A quadratic step would make this take minutes.
func TestLongWords(t *testing.T) {
	for _, family := range families {
		tok := load(t, family)
		for _, unit := range []string{"the", " ", "\u0301\u0316", "<|end"} {
			text := strings.Repeat(unit, 200_000/len(unit)) + "a"
			ids := encode(t, tok, text)
			require.NotEmpty(t, ids)
			if strings.HasPrefix(family, "llama") {
				require.Zero(t, strings.Compare(text, tok.Decode(ids)), "%s, %q", family, unit)
			}
		}
	}
}

func TestManyGoroutines(t *testing.T) {
	var wg sync.WaitGroup
	for _, family := range families {
		tok, alone := load(t, family), load(t, family)
		for n := range 8 {
			text := strings.Repeat(mixed, 10+n)
			want := encode(t, alone, text)
			wg.Go(func() {
				ids, err := tok.Encode(text)
				assert.NoError(t, err)
				assert.Equal(t, want, ids)
				assert.Equal(t, alone.Decode(want), tok.Decode(ids))
			})
		}
	}
	wg.Wait()
}

func FuzzEncode(f *testing.F) {
	for _, text := range []string{"", mixed, "\xff", " \u0301\r\n<mask>"} {
		f.Add(text)
	}
	var all []*tokenizer.Tokenizer
	for _, family := range families {
		all = append(all, load(f, family))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for i, tok := range all {
			arbitrary := make([]int32, len(text))
			for j := range arbitrary {
				arbitrary[j] = int32(text[j]) + int32(j)
			}
			streamed(t, tok, arbitrary)

			ids, err := tok.Encode(text, tokenizer.NoTemplate())
			if !utf8.ValidString(text) {
				require.ErrorIs(t, err, tokenizer.ErrInvalid)
				continue
			}
			require.NoError(t, err)
			// Only byte-level encoding loses nothing.
			if decoded := streamed(t, tok, ids, tokenizer.KeepSpecial()); families[i] == "llama3" {
				require.Equal(t, text, decoded)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`{"model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}, "decoder": {"type": "ByteLevel"},
		"pre_tokenizer": {"type": "Split", "behavior": "Removed", "pattern": {"Regex": "(?i:a|b)?[^\\s\\p{L}c-e]{1,2}|\\s+(?!\\S)"}}}`, "ab  1")
	f.Add(`{"model": {"vocab": [["a", -1.5], ["\u00e9", 0]], "unk_id": 0}, "added_tokens": [{"content": " ", "rstrip": true}],
		"normalizer": {"type": "Precompiled", "precompiled_charsmap": "CAAAAACAAQBhAQAAYgA="}}`, "aé  b")
	f.Add(`{"model": {"vocab": {"?": 0, "##a": 1}, "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9},
		"post_processor": {"type": "BertProcessing", "cls": ["?", 0], "sep": ["?", 0]}}`, "?aa")
	f.Fuzz(func(t *testing.T, file, text string) {
		tok, err := tokenizer.LoadBytes([]byte(file))
		if err != nil {
			return
		}
		ids, _ := tok.Encode(text)
		for _, id := range ids {
			require.True(t, id >= 0 && int(id) < tok.Len(), "id %d", id)
		}
		streamed(t, tok, ids)
	})
}

// The benchmarks take real files with -reference.
func eachFile(b *testing.B, run func(b *testing.B, path string)) {
	paths, err := filepath.Glob(filepath.Join(*folder, "*.json"))
	require.NoError(b, err)
	for _, path := range paths {
		b.Run(filepath.Base(path), func(b *testing.B) { run(b, path) })
	}
}

func BenchmarkLoad(b *testing.B) {
	eachFile(b, func(b *testing.B, path string) {
		for b.Loop() {
			_, err := tokenizer.Load(path)
			require.NoError(b, err)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	text := strings.Repeat("Tokenisation splits ordinary sentences into pieces that a model has seen. "+mixed, 1000)
	eachFile(b, func(b *testing.B, path string) {
		tok, err := tokenizer.Load(path)
		require.NoError(b, err)
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			encode(b, tok, text)
		}
	})
}
