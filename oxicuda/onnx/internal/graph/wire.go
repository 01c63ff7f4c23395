package graph

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// A reader gives up by a panic of this type, which its entry point turns into an error.
type failure struct{ err error }

func fail(format string, args ...any) { panic(failure{nd.Invalid(format, args...)}) }

func check(err error, format string, args ...any) {
	if err != nil {
		panic(failure{fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)})
	}
}

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.err
	default:
		panic(r)
	}
}

// supported reports whether there is no error. One that is only a lack of support is noted, and reading goes on.
func (r *reader) supported(err error, what string) bool {
	if errors.Is(err, driver.ErrUnsupported) {
		r.unsupported = append(r.unsupported, strings.TrimSuffix(err.Error(), " is not supported"))
		return false
	}
	check(err, "%s", what)
	return true
}

func damaged() {
	fail("it is not an ONNX file, or is damaged or cut short; export or download it again")
}

// message is an encoded protocol buffer. The fields' numbers are those of onnx.proto.
type message []byte

// field is one field of a message.
type field struct {
	wire protowire.Type
	bits uint64
	data []byte
}

func (m message) fields() iter.Seq2[protowire.Number, field] {
	return func(yield func(protowire.Number, field) bool) {
		for rest := m; len(rest) > 0; {
			number, wire, n := protowire.ConsumeTag(rest)
			if n < 0 {
				damaged()
			}
			var f field
			if f, rest = consume(wire, rest[n:]); !yield(number, f) {
				return
			}
		}
	}
}

func consume(wire protowire.Type, data []byte) (f field, rest []byte) {
	n := -1
	switch f.wire = wire; wire {
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.BytesType:
		f.data, n = protowire.ConsumeBytes(data)
	}
	if n < 0 {
		damaged()
	}
	return f, data[n:]
}

// all returns each field of that number, which is a message or a string.
func (m message) all(number protowire.Number) (found []message) {
	for n, f := range m.fields() {
		if n == number {
			if f.wire != protowire.BytesType {
				damaged()
			}
			found = append(found, f.data)
		}
	}
	return found
}

// last returns the last of those, or nil.
func (m message) last(number protowire.Number) message {
	if found := m.all(number); len(found) > 0 {
		return found[len(found)-1]
	}
	return nil
}

func (m message) text(number protowire.Number) string { return string(m.last(number)) }

func (m message) texts(number protowire.Number) (texts []string) {
	for _, text := range m.all(number) {
		texts = append(texts, string(text))
	}
	return texts
}

// pairs returns repeated entries of a key and a value.
func (m message) pairs(number protowire.Number) map[string]string {
	pairs := map[string]string{}
	for _, entry := range m.all(number) {
		pairs[entry.text(1)] = entry.text(2)
	}
	return pairs
}

// numbers returns the bits of a repeated field, packed or not.
func (m message) numbers(number protowire.Number, wire protowire.Type) (all []uint64) {
	for n, f := range m.fields() {
		switch {
		case n != number:
		case f.wire == wire:
			all = append(all, f.bits)
		case f.wire != protowire.BytesType:
			damaged()
		default:
			for rest := f.data; len(rest) > 0; {
				f, rest = consume(wire, rest)
				all = append(all, f.bits)
			}
		}
	}
	return all
}

func (m message) ints(number protowire.Number) []int {
	all := []int{}
	for _, bits := range m.numbers(number, protowire.VarintType) {
		all = append(all, int(min(max(int64(bits), math.MinInt), math.MaxInt)))
	}
	return all
}

func (m message) floats(number protowire.Number) []float64 {
	all := []float64{}
	for _, bits := range m.numbers(number, protowire.Fixed32Type) {
		all = append(all, float64(math.Float32frombits(uint32(bits))))
	}
	return all
}

func (m message) int(number protowire.Number) int { return final(m.ints(number), 0) }

// final returns the value of a field that is not repeated, of which the last wins.
func final[T int | float64](all []T, otherwise T) T {
	if len(all) == 0 {
		return otherwise
	}
	return all[len(all)-1]
}
