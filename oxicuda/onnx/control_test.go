package onnx_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
)

// branching doubles x, and then either adds weights or gives it a shape that is known only at run time.
func branching() pb {
	return pbModel(pbUntyped("x add sizes", "y"), pbWeights("w", 1, 2), pbNode("twice = Add x x"), pbNode("y = If add",
		pbGraphAttr("then_branch", pbNode("z = Add twice w"), pbUntyped("", "z")),
		pbGraphAttr("else_branch", pbNode("z = Reshape twice sizes"), pbUntyped("", "z"))))
}

func TestIf(t *testing.T) {
	model := branching().load(t)
	inputs := func(add bool, sizes ...int64) named {
		return named{"x": vectorOf(10, 20), "add": onnx.Tensor([]bool{add}), "sizes": onnx.Tensor(sizes, 2)}
	}
	expectRuns(t, model, inputs(true, 1, 2), named{"y": vectorOf(21, 42)})
	expectRuns(t, model, inputs(false, 1, 2), named{"y": onnx.Tensor([]float32{20, 40}, 1, 2)})
	expectRuns(t, model, inputs(false, 2, 1), named{"y": onnx.Tensor([]float32{20, 40}, 2, 1)})
	_, err := model.Run(t.Context(), inputs(false, 3, 1))
	assert.ErrorIs(t, err, driver.ErrInvalid)
	assert.ErrorContains(t, err, `the If node that makes "y": the Reshape node that makes "z"`)
}

// summingLoop adds a captured step to x, count times or until the sum reaches a limit, and keeps each sum and number.
func summingLoop() pb {
	return pbModel(pbUntyped("count x step limit", "y sums numbers"), pbConstant("yes", pbBool, nil, pbInts(5, 1)),
		pbNode("y sums numbers = Loop count yes x", pbGraphAttr("body",
			pbUntyped("i going sum", "again next next i"), pbNode("next = Add sum step"), pbNode("again = Less next limit"))))
}

func TestLoop(t *testing.T) {
	model := summingLoop().load(t)
	inputs := func(count int64, limit float32) named {
		return named{"count": onnx.Tensor([]int64{count}), "x": vectorOf(1), "step": vectorOf(2), "limit": vectorOf(limit)}
	}
	want := named{"y": vectorOf(7), "sums": onnx.Tensor([]float32{3, 5, 7}, 3, 1), "numbers": onnx.Tensor([]int64{0, 1, 2}, 3)}
	expectRuns(t, model, inputs(3, 100), want)
	expectRuns(t, model, inputs(100, 6), want)
	expectRuns(t, model, inputs(0, 100), named{"y": vectorOf(1), "sums": vectorOf()})

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := model.Run(ctx, inputs(1<<62, 1e30))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	expectRuns(t, model, inputs(3, 100), want)
}

// A function that takes a graph can use it many times, so that a small file takes for ever to plan.
func TestDeadlinesEndPlanning(t *testing.T) {
	var uses []pb
	for name := range strings.FieldsSeq("a b c d e f g y") {
		branch := func(role string) pb { return pbMessage(5, pbWords(1, role), pbInts(20, 5), pbWords(21, "body")) }
		uses = append(uses, pbNodeIn(7, name+" = If x", branch("then_branch"), branch("else_branch")))
	}
	node := pbNode("y = Identity yes")
	for range 12 {
		node = pbNode("y = local.F yes", pbGraphAttr("body", node, pbUntyped("", "y")))
	}
	model := append(pbModel(pbUntyped("", "y"), pbConstant("yes", pbBool, nil, pbInts(5, 1)), node), pbFunction("F", "x", "y", uses...)...).load(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := model.Run(ctx, nil)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestScan(t *testing.T) {
	model := pbModel(pbUntyped("first x", "total last sums"), pbNode("total last sums = Scan first first x",
		pbIntAttr("num_scan_inputs", 1), pbIntsAttr("scan_input_axes", -1), pbIntsAttr("scan_input_directions", 1),
		pbIntsAttr("scan_output_axes", 1), pbIntsAttr("scan_output_directions", 1),
		pbGraphAttr("body", pbUntyped("sum previous column", "next column next"), pbNode("next = Add sum column")))).load(t)
	expectRuns(t, model, named{"first": vectorOf(0, 100), "x": onnx.Tensor([]float32{1, 2, 3, 4, 5, 6}, 2, 3)},
		named{"total": vectorOf(6, 115), "last": vectorOf(1, 4), "sums": onnx.Tensor([]float32{6, 5, 3, 115, 111, 106}, 2, 3)})
}

func TestSequencesAndOptionals(t *testing.T) {
	sequence := pbMessage(11, pbWords(1, "items"), pbMessage(2, pbMessage(4)))
	optional := pbMessage(11, pbWords(1, "maybe"), pbMessage(2, pbMessage(9)))
	model := pbModel(sequence, optional, pbUntyped("x", "sums same"), pbNode("same = Identity maybe"),
		pbNode("sums = SequenceMap items x", pbGraphAttr("body", pbUntyped("a b", "c"), pbNode("c = Add a b")))).load(t)
	expectRuns(t, model, named{"items": onnx.Sequence(vectorOf(1), vectorOf(2, 3)), "x": vectorOf(10), "maybe": vectorOf(5)},
		named{"sums": onnx.Sequence(vectorOf(11), vectorOf(12, 13)), "same": vectorOf(5)})
	expectRuns(t, model, named{"items": onnx.Sequence(), "x": vectorOf(10)}, named{"sums": onnx.Sequence(), "same": {}})
	_, err := model.Run(t.Context(), named{"items": vectorOf(1), "x": vectorOf(1)})
	assert.ErrorContains(t, err, `input "items" is a tensor, but the model takes items sequence`)
}

func TestShapesThatDependOnData(t *testing.T) {
	model := pbModel(pbUntyped("x keep", "y size"), pbNode("twice = Add x x"), pbNode("kept = Compress twice keep"),
		pbNode("y = Add kept kept"), pbNode("size = Shape y")).load(t)
	for want, keep := range map[*onnx.Value][]bool{
		new(vectorOf(4, 12)): {true, false, true}, new(vectorOf(8, 12)): {false, true, true}, new(vectorOf()): {false, false, false},
	} {
		expectRuns(t, model, named{"x": vectorOf(1, 2, 3), "keep": onnx.Tensor(keep, 3)},
			named{"y": *want, "size": onnx.Tensor([]int64{int64(want.Shape()[0])}, 1)})
	}
}
