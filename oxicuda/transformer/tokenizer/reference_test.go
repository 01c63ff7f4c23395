package tokenizer_test

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer"
)

var folder = flag.String("reference", "testdata", "a folder of tokenizers, with the reference.gz that testdata/generate.py wrote for them")

// A suite is what the reference made of the texts, with one file.
type suite struct {
	File         string
	Parts        parts
	Size         int
	IDs, Literal [][]int32
	Decodings    []struct {
		IDs           []int32
		Text, Special string
	}
	Batches []struct {
		Rows             [][]int // indices of texts
		Limit            int
		Bare, Fails      bool
		IDs, Mask, Types []int64
	}
}

type parts map[string]json.RawMessage

// edited returns a file with some of its parts replaced. A model's settings are merged.
func edited(t testing.TB, path string, changes parts) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	if len(changes) == 0 {
		return data
	}
	var file, model parts
	require.NoError(t, json.Unmarshal(data, &file))
	require.NoError(t, json.Unmarshal(file["model"], &model))
	maps.Copy(file, changes)
	require.NoError(t, json.Unmarshal(file["model"], &model))
	file["model"], err = json.Marshal(model)
	require.NoError(t, err)
	data, err = json.Marshal(file)
	require.NoError(t, err)
	return data
}

func TestAgreesWithReference(t *testing.T) {
	f, err := os.Open(filepath.Join(*folder, "reference.gz"))
	require.NoError(t, err)
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	require.NoError(t, err)
	var reference struct {
		Texts  []string
		Suites []suite
	}
	require.NoError(t, json.NewDecoder(unzipped).Decode(&reference))
	require.NotEmpty(t, reference.Suites)

	for _, s := range reference.Suites {
		t.Run(fmt.Sprint(s.File, slices.Sorted(maps.Keys(s.Parts))), func(t *testing.T) {
			data := edited(t, filepath.Join(*folder, s.File), s.Parts)
			tok, err := tokenizer.LoadBytes(data)
			require.NoError(t, err)
			assert.Equal(t, s.Size, tok.Len())
			checkIDs(t, tok, reference.Texts, s.IDs)
			checkIDs(t, tok, reference.Texts, s.Literal, tokenizer.Literal(), tokenizer.NoTemplate())
			s.checkDecodings(t, tok, strings.Contains(string(data), `"ByteFallback"`))
			s.checkBatches(t, tok, reference.Texts)
		})
	}
}

func checkIDs(t *testing.T, tok *tokenizer.Tokenizer, texts []string, want [][]int32, opts ...tokenizer.Option) {
	for i := range want {
		got, err := tok.Encode(texts[i], opts...)
		require.NoError(t, err)
		if !slices.Equal(got, want[i]) {
			t.Fatalf("text %d, %+.300q:\n got %.400s\nwant %.400s", i, texts[i], fmt.Sprint(got), fmt.Sprint(want[i]))
		}
	}
}

func (s suite) checkDecodings(t *testing.T, tok *tokenizer.Tokenizer, byteFallback bool) {
	check := func(want string, ids []int32, opts ...tokenizer.DecodeOption) {
		got := streamed(t, tok, ids, opts...)
		// One bad byte makes the reference lose a whole run of byte tokens; see TestDamagedBytes.
		if byteFallback && got != want && strings.ContainsRune(want, utf8.RuneError) {
			require.Contains(t, got, "\uFFFD")
			return
		}
		require.Equal(t, want, got, "ids %v", ids)
	}
	for _, d := range s.Decodings {
		check(d.Text, d.IDs)
		check(d.Special, d.IDs, tokenizer.KeepSpecial())
	}
}

// streamed decodes ids, and checks that a Decoder gives the same in whole characters.
func streamed(t *testing.T, tok *tokenizer.Tokenizer, ids []int32, opts ...tokenizer.DecodeOption) string {
	d := tok.NewDecoder(opts...)
	var pieces []string
	for _, id := range ids {
		pieces = append(pieces, d.Next(id))
	}
	pieces = append(pieces, d.Flush())
	for _, piece := range pieces {
		require.True(t, utf8.ValidString(piece), "%q", piece)
	}
	text := tok.Decode(ids, opts...)
	require.Equal(t, text, strings.Join(pieces, ""))
	return text
}

func (s suite) checkBatches(t *testing.T, tok *tokenizer.Tokenizer, texts []string) {
	for _, want := range s.Batches {
		var opts []tokenizer.Option
		if want.Limit > 0 {
			opts = append(opts, tokenizer.Truncate(want.Limit))
		}
		if want.Bare {
			opts = append(opts, tokenizer.NoTemplate())
		}
		_, upper := tok.ID("[PAD]")
		if _, lower := tok.ID("<pad>"); !upper && !lower {
			opts = append(opts, tokenizer.PadWith(0))
		}
		var singles []string
		var pairs [][2]string
		for _, row := range want.Rows {
			if len(row) == 1 {
				singles = append(singles, texts[row[0]])
			} else {
				pairs = append(pairs, [2]string{texts[row[0]], texts[row[1]]})
			}
		}
		got, err := tok.EncodeBatch(singles, opts...)
		if pairs != nil {
			got, err = tok.EncodePairs(pairs, opts...)
		}
		if want.Fails {
			require.ErrorIs(t, err, tokenizer.ErrInvalid)
			continue
		}
		require.NoError(t, err)
		rows := len(want.Rows)
		assert.Equal(t, &tokenizer.Batch{Rows: rows, Length: len(want.IDs) / rows, IDs: want.IDs, Mask: want.Mask, TypeIDs: want.Types}, got)
	}
}
