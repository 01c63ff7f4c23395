package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/whole"
)

// Tensor is an array, and the stream to read it on.
type Tensor struct {
	Stream *driver.Stream
	nd.Array
}

// WriteFile is Write for a file, which after a failure is as it was. Errors name the file.
func WriteFile(path string, tensors map[string]Tensor, metadata map[string]string) error {
	return whole.Write(whole.File{Path: path, Write: func(w io.Writer) error { return Write(w, tensors, metadata) }})
}

// Write waits for the streams, and writes the tensors. The same ones give the same bytes.
func Write(w io.Writer, tensors map[string]Tensor, metadata map[string]string) error {
	// With the widest types first, every tensor is aligned for readers that map the file.
	names := slices.SortedFunc(maps.Keys(tensors), func(a, b string) int {
		return cmp.Or(cmp.Compare(tensors[b].Type.Size(), tensors[a].Type.Size()), cmp.Compare(a, b))
	})
	header, err := formatHeader(names, tensors, metadata)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, name := range names {
		if err := tensors[name].write(w); err != nil {
			return fmt.Errorf("tensor %q: %w", name, err)
		}
	}
	return nil
}

func formatHeader(names []string, tensors map[string]Tensor, metadata map[string]string) ([]byte, error) {
	fields := map[string]any{}
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, nd.Invalid("the metadata under %q is not UTF-8; encode it, as with base64", key)
		}
		fields[metadataKey] = metadata
	}
	var end int64
	for _, name := range names {
		t, begin := tensors[name], end
		if name == metadataKey || !utf8.ValidString(name) {
			return nil, nd.Invalid("a tensor cannot be called %q; give it another name, in UTF-8", name)
		}
		end += int64(t.Len() * t.Type.Size())
		fields[name] = record{typeNames[t.Type], append([]int{}, t.Shape...), []int64{begin, end}}
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&(lengthSize-1))...)
	if len(text) > MaxHeader {
		return nil, nd.Limit("the header has %d bytes, and the most is %d; use several files", len(text), MaxHeader)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}

func (t Tensor) write(w io.Writer) error {
	a, release, err := each.Pack(t.Stream, t.Array)
	if err != nil {
		return err
	}
	defer release()
	return inPieces(a.Len()*a.Type.Size(), func(piece []byte, at int) error {
		if err := a.Data.Slice(at, at+len(piece)).CopyTo(t.Stream, piece); err != nil {
			return err
		}
		_, err := w.Write(piece)
		return err
	})
}
