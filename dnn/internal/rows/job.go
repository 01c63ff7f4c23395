package rows

import (
	"strings"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Job is the host's side of a kernel that begins with [Plan.Begin].
type Job struct {
	layout.Stage
	Plan      Plan
	Rows, Len int
	inner     int // rows are numbered by two indices, and this is the size of the second
}

// Named returns an operand.
func Named(name string, t *view.Tensor, role view.Role) view.Operand {
	return view.Operand{Name: name, Tensor: t, Role: role}
}

// Along returns t with one dimension moved to the end.
func Along(t view.Tensor, dim int) view.Tensor {
	if t.Absent() {
		return t
	}
	order := [view.MaxRank]int{0, 1, 2, 3, 4, 5}
	copy(order[dim:], order[dim+1:])
	order[t.Rank-1] = dim
	return t.Permute(order[:t.Rank]...)
}

// Arrange plans for checked operands of one shape that is not empty, whose last dims
// dimensions make a row. A thread is to hold the rows of so many of them. Each becomes
// [outer, inner, Len], by way of a copy if it must. Only the first cannot be absent.
func (j *Job) Arrange(s *driver.Stream, dims, held int, operands ...view.Operand) {
	first := *operands[0].Tensor
	lead, cut, fewest := first.Rank-dims, 0, len(operands)+1
	for at := 0; at <= lead && fewest > 0; at++ {
		misfits := 0
		for _, x := range operands {
			if _, ok := folded(*x.Tensor, at, lead); !ok {
				misfits++
			}
		}
		if misfits < fewest {
			cut, fewest = at, misfits
		}
	}
	vector, apart := 16/first.Data.Type.Size(), false
	for _, x := range operands {
		if x.Tensor.Absent() {
			continue
		}
		t, ok := folded(*x.Tensor, cut, lead)
		if !ok {
			j.Pack(s, x)
			t, _ = folded(*x.Tensor, cut, lead)
		}
		if t.Shape[2]%vector != 0 || !t.Aligned(2, 16) {
			vector = 1
		}
		*x.Tensor, apart = t, apart || t.Strides[2] != 1
		j.Rows, j.inner, j.Len = t.Shape[0]*t.Shape[1], t.Shape[1], t.Shape[2]
	}
	if apart {
		j.Plan = across(j.Len, j.Rows)
	} else {
		j.Plan = Tuned.along(s.Context().Device(), j.Len, vector, held)
	}
}

// folded returns t with three dimensions, of which the second starts at cut and the third at lead.
func folded(t view.Tensor, cut, lead int) (view.Tensor, bool) {
	if t.Absent() {
		return t, true
	}
	outer, far, ok1 := t.Merged(0, cut)
	inner, near, ok2 := t.Merged(cut, lead)
	n, step, ok3 := t.Merged(lead, t.Rank)
	return view.Strided(t.Data, []int{outer, inner, n}, []int{far, near, step}), ok1 && ok2 && ok3
}

// Pack replaces each checked operand that is not packed and row-major by a copy that is.
func (j *Job) Pack(s *driver.Stream, operands ...view.Operand) {
	for _, x := range operands {
		if _, step, ok := x.Tensor.Merged(0, x.Tensor.Rank); !ok || step != 1 {
			j.Replace(s, x, view.Packed(x.Tensor.Data, x.Tensor.Dims()...))
		}
	}
}

// Replace puts a tensor that is laid out as like is in an operand's place.
func (j *Job) Replace(s *driver.Stream, x view.Operand, like view.Tensor) {
	if x.Role&view.Out != 0 {
		*x.Tensor = j.Out(s, *x.Tensor, like)
	} else {
		*x.Tensor = j.In(s, *x.Tensor, like)
	}
}

// Floats returns n uninitialised elements, which last as long as the job.
func (j *Job) Floats(s *driver.Stream, n int) view.Tensor {
	return j.Scratch(s, view.Packed(view.Array{Type: view.Float32}, n))
}

// Call returns the arguments of [Plan.Begin], and of a [Row.In] or [Row.Out] for each arranged tensor.
func (j *Job) Call(tensors ...view.Tensor) kernel.Call {
	call := kernel.NewCall()
	call.AddInts(j.Rows, max(j.inner, 1), j.Len)
	for i := range tensors {
		if t := &tensors[i]; !t.Absent() {
			t.Data.Pass(call.Args)
			call.AddInts(t.Strides[:3]...)
		}
	}
	return call
}

// Pass adds the buffers of those tensors that are not absent.
func Pass(call kernel.Call, tensors ...view.Tensor) {
	for _, t := range tensors {
		if !t.Absent() {
			t.Data.Pass(call.Args)
		}
	}
}

// Run enqueues a kernel over the job's rows.
func (j *Job) Run(s *driver.Stream, call kernel.Call, k *ptx.Kernel) error {
	return call.Run(s, k, j.Plan.Grid(s, j.Rows))
}

// Alike returns an error unless each checked operand is absent or has the shape of the last.
func Alike(operands ...view.Operand) error {
	last := operands[len(operands)-1].Tensor
	for _, x := range operands {
		if !x.Tensor.Absent() && !x.Tensor.SameShape(*last) {
			return x.Tensor.Shaped(strings.Clone(x.Name), last.Dims()...) // the name itself would take the tensors to the heap
		}
	}
	return nil
}
