package graph

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// tensor reads a TensorProto. It allocates nothing until it has seen that the elements are there.
func (r *reader) tensor(m message) *nd.Host {
	what, shape := fmt.Sprintf("tensor %q", m.text(8)), m.ints(1)
	t, err := TypeOf(m.int(2))
	if !r.supported(err, what) {
		return new(nd.Host)
	}
	check(nd.CheckShape(shape), "%s", what)
	size := nd.Count(shape) * t.Size()
	allocate := func(present int) nd.Host {
		if present != size {
			fail("%s is %v%v, which takes %d bytes, but has %d", what, t, shape, size, present)
		}
		return nd.NewHost(t, shape...)
	}

	var h nd.Host
	if raw := m.last(9); m.int(14) == 1 {
		h = r.external.read(what, m.pairs(13), t, shape)
	} else if len(raw) > 0 {
		h = allocate(len(raw))
		copy(h.Data, raw)
	} else {
		all := m.numbers(listOf(t))
		h = allocate(len(all) * t.Size())
		var element [8]byte
		for i, bits := range all {
			binary.LittleEndian.PutUint64(element[:], bits)
			copy(h.Data[i*t.Size():], element[:t.Size()])
		}
	}
	if t == nd.Bool {
		for i, b := range h.Data {
			h.Data[i] = min(b, 1)
		}
	}
	return &h
}

// listOf returns the field that lists elements of a type, when they are not raw.
func listOf(t nd.Type) (protowire.Number, protowire.Type) {
	switch t {
	case nd.Float32:
		return 4, protowire.Fixed32Type
	case nd.Int64:
		return 7, protowire.VarintType
	case nd.Float64:
		return 10, protowire.Fixed64Type
	case nd.Uint32, nd.Uint64:
		return 11, protowire.VarintType
	}
	return 5, protowire.VarintType
}

// ReadTensors decodes a value that was saved alone, as those of ONNX's test cases are, and returns
// its tensors. It reports false for an optional that holds nothing.
func ReadTensors(data []byte, info Info) (tensors []*nd.Host, present bool, err error) {
	defer catch(&err)
	all := []message{data}
	if info.Optional {
		if all = append(all[0].all(3), all[0].all(5)...); len(all) == 0 {
			return nil, false, nil
		}
	}
	if info.Sequence {
		all = all[0].all(3)
	}
	var r reader
	for _, m := range all {
		tensors = append(tensors, r.tensor(m))
	}
	if r.unsupported != nil {
		return nil, false, nd.Unsupported("%s", r.unsupported[0])
	}
	return tensors, true, nil
}
