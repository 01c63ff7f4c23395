// Package safetensors reads and writes safetensors files: eight bytes that give the
// length of a JSON header, the header, and the tensors' bytes end to end.
//
// Tensors pass between a file and a device in pieces, so neither direction holds one
// in the host's memory.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// ErrFormat is matched by the error for a file that is damaged, or of another format.
var ErrFormat = errors.New("not a valid safetensors file")

const (
	// MaxHeader is the format's limit on the bytes in a header.
	MaxHeader = 100_000_000
	// maxEntry bounds the text about one tensor, whose decoded form is several times larger.
	maxEntry = 1 << 14

	lengthSize  = 8
	metadataKey = "__metadata__"
)

var typeNames = [...]string{
	nd.Bool: "BOOL", nd.Int8: "I8", nd.Int16: "I16", nd.Int32: "I32", nd.Int64: "I64",
	nd.Uint8: "U8", nd.Uint16: "U16", nd.Uint32: "U32", nd.Uint64: "U64",
	nd.Float16: "F16", nd.BFloat16: "BF16", nd.Float32: "F32", nd.Float64: "F64", nd.E4M3: "F8_E4M3", nd.E5M2: "F8_E5M2",
}

// Entry describes a tensor in a file.
type Entry struct {
	Name  string
	Type  nd.Type // zero if the file's type has no counterpart
	Shape []int

	typeName   string
	begin, end int64 // from the end of the header
}

// record is an Entry as the header has it.
type record struct {
	Type    string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
}

// mistaken has the first bytes of files that are often taken for safetensors.
var mistaken = []struct{ start, advice string }{
	{"version ", "it is a Git LFS pointer; fetch the file itself with git lfs pull"},
	{"PK\x03\x04", "it is a zip archive, perhaps from torch.save; write it with safetensors.torch.save_file"},
	{"GGUF", "it is a GGUF file; get the model's safetensors version"},
	{"<", "it is a web page; download the file itself"},
	{"{", "it is JSON, perhaps an index; name one of the .safetensors files that it lists"},
	{"\xef\xbb\xbf", savedAsText}, {"\xff\xfe", savedAsText}, {"\xfe\xff", savedAsText},
}

const savedAsText = "it was saved as text, as by PowerShell's >; copy it again as binary"

// readHeader returns the header's text, having allocated no more than the file holds.
func readHeader(r io.ReaderAt, size int64) ([]byte, error) {
	if size < lengthSize {
		return nil, malformed("it has only %d bytes", size)
	}
	var start [lengthSize]byte
	if err := readAt(r, start[:], 0); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(start[:])
	if length > MaxHeader {
		for _, m := range mistaken {
			if bytes.HasPrefix(start[:], []byte(m.start)) {
				return nil, malformed("%s", m.advice)
			}
		}
		return nil, malformed("its header would have %d bytes, over the limit of %d", length, MaxHeader)
	}
	if left := size - lengthSize; int64(length) > left {
		return nil, malformed("it is cut short: the header takes %d bytes, and %d are left", length, left)
	}
	text := make([]byte, length)
	return text, readAt(r, text, lengthSize)
}

func readAt(r io.ReaderAt, p []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(r, offset, int64(len(p))), p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return malformed("it has been cut short since its size was taken")
	}
	return err
}

// parseHeader returns the entries in the order of their names.
func parseHeader(text []byte) (entries []Entry, metadata map[string]string, err error) {
	d := json.NewDecoder(bytes.NewReader(text))
	if open, _ := d.Token(); open != json.Delim('{') || !utf8.Valid(text) || !json.Valid(text) {
		return nil, nil, malformed("its header is not a JSON object in UTF-8")
	}
	for seen := map[string]bool{}; d.More(); {
		var value json.RawMessage
		key, err := d.Token()
		if err = cmp.Or(err, d.Decode(&value)); err != nil {
			return nil, nil, malformed("%v", err)
		}
		name, _ := key.(string)
		if seen[name] {
			return nil, nil, malformed("it has %.200q twice", name)
		}
		if seen[name] = true; name == metadataKey {
			if json.Unmarshal(value, &metadata) != nil {
				return nil, nil, malformed("its metadata is not an object of strings")
			}
			continue
		}
		entry, err := parseEntry(name, value)
		if err != nil {
			return nil, nil, malformed("tensor %.200q: %v", name, err)
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, metadata, nil
}

func parseEntry(name string, text []byte) (Entry, error) {
	var r record
	if len(text) > maxEntry || json.Unmarshal(text, &r) != nil || r.Type == "" || r.Shape == nil || len(r.Offsets) != 2 {
		return Entry{}, errors.New("it needs a dtype, a shape of whole numbers and two data_offsets")
	}
	e := Entry{name, nd.Type(max(slices.Index(typeNames[:], r.Type), 0)), r.Shape, r.Type, r.Offsets[0], r.Offsets[1]}
	if e.begin < 0 || e.end < e.begin {
		return Entry{}, fmt.Errorf("its offsets %v are not a range", r.Offsets)
	}
	if err := nd.CheckShape(e.Shape); err != nil {
		return Entry{}, err
	}
	if size := int64(nd.Count(e.Shape) * e.Type.Size()); e.Type.Valid() && size != e.end-e.begin {
		return Entry{}, fmt.Errorf("%v%v takes %d bytes, but it has %d", e.Type, e.Shape, size, e.end-e.begin)
	}
	return e, nil
}

// checkLayout requires the entries to fill the data exactly, as the format does. So
// loading them all takes no more memory than the file's size.
func checkLayout(entries []Entry, size int64) error {
	inOrder := slices.Clone(entries)
	slices.SortFunc(inOrder, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.begin, b.begin), cmp.Compare(a.end, b.end)) })
	var end int64
	for _, e := range inOrder {
		if e.begin != end {
			return malformed("tensor %.200q begins at byte %d of the data, but those before it end at %d", e.Name, e.begin, end)
		}
		end = e.end
	}
	switch {
	case end > size:
		return malformed("it is cut short: the tensors take %d bytes, and %d are left", end, size)
	case end < size:
		return malformed("%d bytes follow the last tensor; if it was copied as text, copy it again as binary", size-end)
	}
	return nil
}
