package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
	format "github.com/oxicuda-go/oxicuda/oxicuda/internal/safetensors"
)

const everyType = "testdata/types.safetensors"

func file(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func parse(data []byte) (*format.File, error) {
	return format.Read(bytes.NewReader(data), int64(len(data)))
}

// awkward has an odd header, a float at an odd offset, empty metadata, a scalar, an empty tensor and a type that is unknown.
var awkward = file(`{"__metadata__": {},
	"scalar": {"dtype": "F32", "shape": [], "data_offsets": [3, 7]},
	"empty": {"dtype": "F32", "shape": [0, 5], "data_offsets": [3, 3]},
	"four bits": {"dtype": "F4", "shape": [2], "data_offsets": [7, 8]},
	"flags": {"dtype": "BOOL", "shape": [3], "data_offsets": [0, 3], "more": 1}}  `, "\x00\x01\xff\x00\x00\x20\x40\x11")

func TestAwkwardFilesLoadExactly(t *testing.T) {
	s := gputest.Stream(t)
	f, err := parse(awkward)
	require.NoError(t, err)
	assert.Empty(t, f.Metadata)
	for name, want := range map[string][]float64{"scalar": {2.5}, "empty": {}, "flags": {0, 1, 1}} {
		a, err := f.Load(s, name)
		require.NoError(t, err)
		assert.Equal(t, want, ndtest.Read(t, s, a), name)
		a.Close()
	}
	_, err = f.Load(s, "four bits")
	require.ErrorIs(t, err, driver.ErrUnsupported)
	_, err = f.Load(s, "missing")
	require.ErrorIs(t, err, driver.ErrNotFound)
	require.ErrorIs(t, f.LoadInto(s, ndtest.Output(t, s, nd.Int32), "scalar"), driver.ErrInvalid)
}

func TestEveryTypeIsReadAndWritten(t *testing.T) {
	s := gputest.Stream(t)
	theirs, err := format.Open(everyType)
	require.NoError(t, err)
	defer theirs.Close()
	tensors := map[string]format.Tensor{}
	for _, e := range theirs.Entries {
		a, err := theirs.Load(s, e.Name)
		require.NoError(t, err)
		defer a.Close()
		tensors[e.Name] = format.Tensor{Stream: s, Array: a}
	}
	var written bytes.Buffer
	require.NoError(t, format.Write(&written, tensors, theirs.Metadata))
	assert.Zero(t, binary.LittleEndian.Uint64(written.Bytes())%8)
	ours, err := parse(written.Bytes())
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"format": "pt"}, ours.Metadata)
	assert.Len(t, ours.Entries, len(theirs.Entries))
	for of := nd.Bool; of.Valid(); of++ {
		h, err := ours.Host(of.String())
		require.NoError(t, err)
		assert.Equal(t, ndtest.Host(of, []float64{0, 1, 2, 3, 4, 6}, 2, 3), h)
	}
}

func TestLargeTensorsGoInPieces(t *testing.T) {
	s, path := gputest.Stream(t), filepath.Join(t.TempDir(), "large.safetensors")
	h := nd.NewHost(nd.Int32, format.PieceSize/4+3)
	for i := range h.Len() {
		h.SetInt(i, int64(i))
	}
	require.NoError(t, format.WriteFile(path, map[string]format.Tensor{"x": {Stream: s, Array: ndtest.Input(t, s, h)}}, nil))
	f, err := format.Open(path)
	require.NoError(t, err)
	defer f.Close()
	a := ndtest.Output(t, s, h.Type, h.Shape...)
	require.NoError(t, f.LoadInto(s, a, "x"))
	got, err := nd.Download(s, a)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(h.Data, got.Data))

	require.NoError(t, os.Truncate(path, format.PieceSize))
	_, err = f.Load(s, "x")
	assert.ErrorContains(t, err, "cut short")
}

func entry(shape, offsets string) string {
	return `{"dtype":"U8","shape":` + shape + `,"data_offsets":` + offsets + `}`
}

var damaged = []struct {
	data []byte
	says string
}{
	{nil, "only 0 bytes"},
	{[]byte("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"},
	{[]byte("PK\x03\x04\x00\x00\x08\x08"), "torch.save"},
	{[]byte(`{"metadata": {}, "weight_map": {}}`), "index"},
	{append([]byte("\xef\xbb\xbf"), awkward...), "as text"},
	{bytes.Repeat([]byte{0xff}, 9), "over the limit"},
	{binary.LittleEndian.AppendUint64(nil, format.MaxHeader), "cut short"},
	{file(``, ""), "JSON object"},
	{file(`[]`, ""), "JSON object"},
	{file(`{}{}`, ""), "JSON object"},
	{file("{\"\xff\":"+entry("[0]", "[0,0]")+`}`, ""), "UTF-8"},
	{file(`{"__metadata__":{"a":1}}`, ""), "strings"},
	{file(`{"a":`+entry("[0]", "[0,0]")+`,"a":`+entry("[0]", "[0,0]")+`}`, ""), "twice"},
	{file(`{"a":`+entry("null", "[0,1]")+`}`, "x"), "needs a dtype"},
	{file(`{"a":`+entry("[1.5]", "[0,1]")+`}`, "x"), "needs a dtype"},
	{file(`{"a":`+entry("[1]", "[0]")+`}`, "x"), "needs a dtype"},
	{file(`{"a":`+entry("[-1,-1]", "[0,1]")+`}`, "x"), "negative"},
	{file(`{"a":`+entry("[1"+strings.Repeat(",1", nd.MaxRank)+"]", "[0,1]")+`}`, "x"), "dimensions"},
	{file(`{"a":`+entry("[65536,65536,65536,65536]", "[0,0]")+`}`, ""), "too many"},
	{file(`{"a":`+entry("[1]", "[-1,0]")+`}`, ""), "not a range"},
	{file(`{"a":`+entry("[2]", "[0,1]")+`}`, "x"), "takes 2 bytes"},
	{file(`{"a":`+entry("[60000000]", "[0,60000000]")+`}`, "x"), "cut short"},
	{file(`{"a":`+entry("[1]", "[1,2]")+`}`, "xy"), "begins at byte 1"},
	{file(`{"a":`+entry("[2]", "[0,2]")+`,"b":`+entry("[1]", "[1,2]")+`}`, "xy"), "begins at byte 1"},
	{file(`{"a":`+entry("[1]", "[0,1]")+`}`, "x\n"), "follow the last"},
}

func TestDamagedFilesAreRefusedBeforeAllocating(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, c := range damaged {
		_, err := parse(c.data)
		require.ErrorIs(t, err, format.ErrFormat, "%q", c.data)
		require.ErrorContains(t, err, c.says)
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<22))
	for n := range awkward {
		_, err := parse(awkward[:n])
		require.ErrorIs(t, err, format.ErrFormat)
	}
}

func FuzzRead(f *testing.F) {
	whole, err := os.ReadFile(everyType)
	require.NoError(f, err)
	f.Add(whole)
	f.Add(awkward)
	for _, c := range damaged {
		f.Add(c.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := parse(data)
		if err != nil {
			require.ErrorIs(t, err, format.ErrFormat)
			return
		}
		total := 0
		for _, e := range parsed.Entries {
			if h, err := parsed.Host(e.Name); e.Type.Valid() {
				require.NoError(t, err)
				require.NoError(t, h.Check())
				total += len(h.Data)
			}
		}
		require.Less(t, total, len(data))
	})
}
