package onnx_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
)

// pb is encoded fields of a message. These helpers write models, with the field numbers of onnx.proto.
type pb []byte

// ONNX's numbers for element types.
const (
	pbFloat   = 1
	pbInt32   = 6
	pbInt64   = 7
	pbStrings = 8
	pbBool    = 9
	pbDouble  = 11
)

func pbMessage(number protowire.Number, fields ...pb) pb {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(fields...))
}

// pbWords repeats a string field for each word, of which _ is the empty string.
func pbWords(number protowire.Number, words string) (m pb) {
	for word := range strings.FieldsSeq(words) {
		m = append(m, pbMessage(number, pb(strings.TrimPrefix(word, "_")))...)
	}
	return m
}

func pbInts(number protowire.Number, all ...int) (m pb) {
	for _, x := range all {
		m = protowire.AppendVarint(protowire.AppendTag(m, number, protowire.VarintType), uint64(x))
	}
	return m
}

func pbFloats(number protowire.Number, all ...float32) (m pb) {
	for _, x := range all {
		m = protowire.AppendFixed32(protowire.AppendTag(m, number, protowire.Fixed32Type), math.Float32bits(x))
	}
	return m
}

func pbPair(number protowire.Number, key, value string) pb {
	return pbMessage(number, pbMessage(1, pb(key)), pbMessage(2, pb(value)))
}

// pbModel is a model of opset 17 whose graph has those fields. Its functions are of the domain "local".
func pbModel(graph ...pb) pb { return pbModelOf(17, graph...) }

func pbModelOf(opset int, graph ...pb) pb {
	return slices.Concat(pbMessage(8, pbInts(2, opset)), pbMessage(8, pbWords(1, "local"), pbInts(2, 1)), pbMessage(7, graph...))
}

// pbNode is a graph's node, written as "y z = Op a b".
func pbNode(text string, attrs ...pb) pb { return pbNodeIn(1, text, attrs...) }

func pbNodeIn(number protowire.Number, text string, attrs ...pb) pb {
	outputs, call, _ := strings.Cut(text, " = ")
	name, inputs, _ := strings.Cut(call, " ")
	var domain pb
	if bare, ok := strings.CutPrefix(name, "local."); ok {
		name, domain = bare, pbWords(7, "local")
	}
	return pbMessage(number, pbWords(1, inputs), pbWords(2, outputs), pbWords(4, name), domain, slices.Concat(attrs...))
}

// pbFunction is a model's function, whose nodes are field 7.
func pbFunction(name, inputs, outputs string, fields ...pb) pb {
	return pbMessage(25, pbWords(1, name), pbWords(10, "local"), pbWords(4, inputs), pbWords(5, outputs), slices.Concat(fields...))
}

func pbIntAttr(name string, x int) pb {
	return pbMessage(5, pbWords(1, name), pbInts(20, 2), pbInts(3, x))
}

func pbIntsAttr(name string, all ...int) pb {
	return pbMessage(5, pbWords(1, name), pbInts(20, 7), pbInts(8, all...))
}

func pbGraphAttr(name string, graph ...pb) pb {
	return pbMessage(5, pbWords(1, name), pbInts(20, 5), pbMessage(6, graph...))
}

// pbUntyped declares inputs and outputs by name alone.
func pbUntyped(inputs, outputs string) (m pb) {
	for i, names := range []string{inputs, outputs} {
		for name := range strings.FieldsSeq(names) {
			m = append(m, pbMessage(protowire.Number(11+i), pbWords(1, name))...)
		}
	}
	return m
}

// pbInput declares an input, in which a negative size is the dimension "n".
func pbInput(name string, of int, shape ...int) pb {
	var dims []pb
	for _, size := range shape {
		if size < 0 {
			dims = append(dims, pbMessage(1, pbWords(2, "n")))
		} else {
			dims = append(dims, pbMessage(1, pbInts(1, size)))
		}
	}
	return pbMessage(11, pbWords(1, name), pbMessage(2, pbMessage(1, pbInts(1, of), pbMessage(2, dims...))))
}

func pbConstant(name string, of int, shape []int, fields ...pb) pb {
	return pbMessage(5, pbWords(8, name), pbInts(2, of), pbInts(1, shape...), slices.Concat(fields...))
}

func pbWeights(name string, values ...float32) pb {
	return pbConstant(name, pbFloat, []int{len(values)}, pbFloats(4, values...))
}

func pbShape(name string, sizes ...int) pb {
	return pbConstant(name, pbInt64, []int{len(sizes)}, pbInts(7, sizes...))
}

func (m pb) load(t *testing.T, options ...onnx.Option) *onnx.Model {
	t.Helper()
	model, err := onnx.LoadBytes(gputest.Stream(t).Context(), m, options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	return model
}

// named is a run's inputs or outputs.
type named = map[string]onnx.Value

func vectorOf(values ...float32) onnx.Value { return onnx.Tensor(values, len(values)) }

// expectRuns checks some outputs three times over: as the plan is made, recorded and replayed.
func expectRuns(t *testing.T, model *onnx.Model, inputs, want named) {
	t.Helper()
	for range 3 {
		got, err := model.Run(t.Context(), inputs)
		require.NoError(t, err)
		for name, v := range want {
			require.NoError(t, compare(got[name], v), name)
		}
	}
}
