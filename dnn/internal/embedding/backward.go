package embedding

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives"
)

// A stable sort by index makes each table row's terms a run of dy's rows. Over the sorted
// rows stands a tree, whose nodes are sums of fan neighbours from the level below; only
// those that lie within one run are computed. Any run is then fewer than 2·fan nodes
// from each level, so no thread has much to add, however often an index is repeated.
const fan = 16

// Backward is dnn.EmbeddingBackward.
func Backward(s *driver.Stream, dTable, dy, indices view.Tensor, padded bool, padding int) error {
	err := view.Check(s, view.Operand{Name: "dTable", Tensor: &dTable, Role: view.Out},
		view.Operand{Name: "dy", Tensor: &dy}, view.Operand{Name: "indices", Tensor: &indices})
	if err := cmp.Or(err, checkShapes("dy", dy, dTable, indices)); err != nil {
		return err
	}
	rows, count := dTable.Shape[0], indices.Len()
	switch {
	case !padded && padding != 0:
		return view.Invalid("PaddingIndex is %d, and Padded is false; set both or neither", padding)
	case !padded:
		padding = -1
	case padding < -rows || padding >= rows:
		return view.Invalid("PaddingIndex is %d; it must name one of the table's %d rows", padding, rows)
	case padding < 0:
		padding += rows
	}
	if dTable.Len() == 0 {
		return nil
	}
	if max(rows, count) >= math.MaxInt32 {
		return fmt.Errorf("%w: there are %d rows and %d indices; each must be fewer than 2³¹-1", driver.ErrLimit, rows, count)
	}
	var r runs
	defer r.close()
	if err := r.find(s, flatten(indices, indices.Rank), rows, padding); err != nil {
		return err
	}
	return r.sum(s, dTable, flatten(dy, indices.Rank), count)
}

// runs is the sorted indices, in int32.
type runs struct {
	keys, positions view.Array // an index that adds nothing has the key of a row past the last
	starts          view.Array // where each row's keys start, and where the last row's end
}

func (r *runs) close() {
	r.keys.Close()
	r.positions.Close()
	r.starts.Close()
}

func (r *runs) find(s *driver.Stream, indices view.Tensor, rows, padding int) error {
	count := indices.Len()
	var errs [3]error
	r.keys, errs[0] = view.Scratch(s, view.Int32, count)
	r.positions, errs[1] = view.Scratch(s, view.Int32, count)
	r.starts, errs[2] = view.Scratch(s, view.Int32, rows+1)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if count == 0 {
		return r.starts.Bytes.Clear(s)
	}
	call := kernel.NewCall()
	addListed(call, indices)
	r.keys.Pass(call.Args)
	r.positions.Pass(call.Args)
	call.AddInts(rows, padding)
	if err := call.Run(s, kernel.Of(keying{indexing{indices.Data.Type, indices.Rank}}), kit.Grid(s, kit.CeilDiv(count, threads))); err != nil {
		return err
	}
	keys, positions := view.Typed[int32](r.keys), view.Typed[int32](r.positions)
	if err := primitives.SortPairs(s, keys, positions, keys, positions, primitives.BitRange(0, bits.Len(uint(rows)))); err != nil {
		return err
	}
	call = kernel.NewCall()
	r.starts.Pass(call.Args)
	r.keys.Pass(call.Args)
	return call.Run(s, findStarts, kit.Grid(s, kit.CeilDiv(rows+1, threads)))
}

func (r *runs) sum(s *driver.Stream, dTable, dy view.Tensor, count int) error {
	f, rows, width := formatOf(dTable, dy), dTable.Shape[0], dTable.Shape[1]
	tree, err := view.Scratch(s, view.Float32, count/(fan-1)*width) // its levels, one after another
	if err != nil {
		return err
	}
	defer tree.Close()
	terms := func() kernel.Call {
		call := kernel.NewCall()
		addListed(call, dy)
		r.positions.Pass(call.Args)
		tree.Pass(call.Args)
		return call
	}
	below, first := 0, 0
	for nodes, span := count/fan, fan; nodes > 0; nodes, span = nodes/fan, span*fan {
		call := terms()
		r.keys.Pass(call.Args)
		call.AddInts(rows, span, below, first)
		if err := f.run(s, call, kernel.Of(level{f}), nodes, width); err != nil {
			return err
		}
		below, first = first, first+nodes
	}
	call := terms()
	r.starts.Pass(call.Args)
	call.AddStrided(dTable)
	return f.run(s, call, kernel.Of(totals{f}), rows, width)
}
