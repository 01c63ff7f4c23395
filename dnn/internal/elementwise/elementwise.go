// Package elementwise applies a function to the elements of tensors of one shape.
package elementwise

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Threads is the size of a block. Only a sweep changes it.
var Threads = 256

// Body makes the outputs of neighbouring elements from their inputs. Position is the
// first one's row-major index, if the job is numbered.
type Body func(position ptx.Int, in [3][]kernel.Float) (out [2][]kernel.Float)

// Function is what a kernel compiles in.
type Function interface {
	comparable
	Name() string
	// Declare declares its own parameters, if it has any.
	Declare(k *ptx.Builder) Body
}

// Job is the operands, which have one type. Any but the first input may be absent.
type Job struct {
	Out      [2]view.Tensor
	In       [3]view.Tensor
	Numbered bool // the function needs positions; those of neighbours start at a multiple of four
	Singly   bool // it takes one element at a time
}

// Check validates the operands that have names, the outputs' being first.
// An output may be the same as an input. Outputs have the role that is given, too.
func (j *Job) Check(s *driver.Stream, out [2]string, in [3]string, role view.Role) error {
	operands := [...]view.Operand{
		{Name: out[0], Tensor: &j.Out[0], Role: view.Out | role}, {Name: out[1], Tensor: &j.Out[1], Role: view.Out | role},
		{Name: in[0], Tensor: &j.In[0]}, {Name: in[1], Tensor: &j.In[1]}, {Name: in[2], Tensor: &j.In[2]},
	}
	for i := range operands {
		if operands[i].Role |= view.InPlace; operands[i].Name == "" {
			operands[i].Role |= view.Optional
		}
	}
	shape := j.In[0].Dims()
	return cmp.Or(view.Check(s, operands[:]...), j.Out[0].Shaped(out[0], shape...), j.Out[1].Shaped(out[1], shape...),
		j.In[1].Shaped(in[1], shape...), j.In[2].Shaped(in[2], shape...))
}

// Run enqueues a checked job. The words are the arguments of the function's own parameters.
func Run[F Function](s *driver.Stream, f F, j *Job, words ...uint32) error {
	lead := j.Out[0]
	if lead.Absent() {
		lead = j.Out[1]
	}
	if lead.Absent() || lead.Len() == 0 {
		return nil
	}
	var positions view.Tensor // only its strides are used
	if j.Numbered {
		positions = view.Packed(lead.Data, lead.Dims()...)
	}
	all := [...]view.Tensor{j.Out[0], j.Out[1], j.In[0], j.In[1], j.In[2]}
	layout.Collapse(&lead, &positions, &all[0], &all[1], &all[2], &all[3], &all[4])

	last, vector := lead.Rank-1, 16/lead.Data.Type.Size()
	wide := !j.Singly && (!j.Numbered || inFours(positions))
	w := Walker[F]{F: f, Type: lead.Data.Type, Rank: lead.Rank, Threads: Threads}
	for i, t := range all {
		w.Present[i] = !t.Absent()
		w.Repeated[i] = w.Present[i] && lead.Shape[last] > 1 && t.Strides[last] == 0
		wide = wide && (t.Absent() || w.Repeated[i] || t.Aligned(last, 16))
	}
	// Whole vectors go first, and then what is left of each row.
	cut := 0
	if wide {
		cut = lead.Shape[last] / vector * vector
	}
	for _, part := range [...]struct{ from, to, vector int }{{0, cut, vector}, {cut, lead.Shape[last], 1}} {
		if part.from == part.to {
			continue
		}
		w.Vector = part.vector
		call, count := kernel.NewCall(), lead.Len()/lead.Shape[last]*((part.to-part.from)/w.Vector)
		call.AddWords(words...)
		call.AddStrided(all[:]...)
		call.AddInts(positions.Strides[:lead.Rank]...)
		call.AddInts(lead.Shape[:last]...)
		call.AddInts((part.to-part.from)/w.Vector, part.from, count)
		if err := call.Run(s, kernel.Of(w), kit.Grid(s, kit.CeilDiv(count, w.Threads))); err != nil {
			return err
		}
	}
	return nil
}

// inFours reports whether each row's positions are consecutive, from a multiple of four.
func inFours(positions view.Tensor) bool {
	last := positions.Rank - 1
	for _, stride := range positions.Strides[:last] {
		if stride%4 != 0 {
			return false
		}
	}
	return positions.Strides[last] == 1
}

// Walker is the kernel. Each thread takes a vector of neighbours.
type Walker[F Function] struct {
	F                     F
	Type                  view.Type
	Rank, Vector, Threads int
	Present               [5]bool // the outputs, and then the inputs
	Repeated              [5]bool // one element serves a whole row
}

// Name is the kernel's.
func (w Walker[F]) Name() string {
	return fmt.Sprintf("%s_%v_%dd_v%d", w.F.Name(), w.Type, w.Rank, w.Vector)
}

// Define builds it.
func (w Walker[F]) Define(k *ptx.Builder) {
	k.SetBlock(w.Threads)
	body := w.F.Declare(k)
	var buffers [5]kernel.Buffer
	var strides [5][]ptx.Int
	for i, declare := range [...]func(*ptx.Builder, view.Type) kernel.Buffer{kernel.InOut, kernel.InOut, kernel.In, kernel.In, kernel.In} {
		if w.Present[i] {
			buffers[i], strides[i] = declare(k, w.Type), kernel.Ints(k, w.Rank)
			if w.Vector > 1 && !w.Repeated[i] {
				strides[i][w.Rank-1] = k.Int(1)
			}
		}
	}
	positions, shape, from, count := kernel.Ints(k, w.Rank), kernel.Ints(k, w.Rank), kernel.Int(k), kernel.Int(k)
	k.EndPrologue()
	for n := range k.GridStride(count) {
		index := kernel.Unravel(n, shape[1:]...)
		index[w.Rank-1] = index[w.Rank-1].MulC(w.Vector).Add(from)
		var in [3][]kernel.Float
		for i := range in {
			if w.Repeated[2+i] {
				in[i] = slices.Repeat([]kernel.Float{buffers[2+i].At(kernel.Offset(index, strides[2+i]))}, w.Vector)
			} else if w.Present[2+i] {
				in[i] = buffers[2+i].Load(kernel.Offset(index, strides[2+i]), w.Vector)
			}
		}
		for i, values := range body(kernel.Offset(index, positions), in) {
			if w.Present[i] {
				buffers[i].Store(kernel.Offset(index, strides[i]), values...)
			}
		}
	}
}
