package each

import (
	"math"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Run enqueues out = e of the inputs, which broadcast to out's shape. An input may be
// out itself, or overlap it. One that e does not read may be absent.
func Run(s *driver.Stream, out nd.Array, e Expr, in ...nd.Array) error {
	return RunWith(s, out, e, nil, in...)
}

// RunWith is Run with a value for each [Scalar] in e.
func RunWith(s *driver.Stream, out nd.Array, e Expr, scalars []float64, in ...nd.Array) error {
	return RunAll(s, []nd.Array{out}, []Expr{e}, scalars, in...)
}

// RunAll is RunWith for several outputs of one shape, each with its expression. All are
// computed from the inputs as they were. An output that is absent is left out.
func RunAll(s *driver.Stream, out []nd.Array, exprs []Expr, scalars []float64, in ...nd.Array) error {
	j := jobs.Get().(*job)
	defer j.release()
	if err := j.prepare(s, out, exprs, scalars, in); err != nil || j.empty() {
		return err
	}
	return j.run(s)
}

// job is a call whose operands have been checked, and put in terms of one shape.
type job struct {
	program  *Program
	scalars  []float64
	shape    []int
	operands []operand // the outputs, the inputs that are read, and then the indices
	outputs  int
	copies   []nd.Array // of inputs that overlap outputs
}

// operand is an array, or with no type a count that goes up by its strides.
type operand struct {
	data    memory.Buffer[byte]
	typ     nd.Type
	twin    uint8 // one more than the number of the output that it is read through
	first   int
	strides [nd.MaxRank]int
}

var jobs = sync.Pool{New: func() any { return new(job) }}

func (j *job) release() {
	for _, a := range j.copies {
		a.Close()
	}
	clear(j.operands)
	*j = job{scalars: j.scalars[:0], shape: j.shape[:0], operands: j.operands[:0]}
	jobs.Put(j)
}

func (j *job) empty() bool { return j.outputs == 0 || nd.Count(j.shape) == 0 }

func (j *job) prepare(s *driver.Stream, out []nd.Array, exprs []Expr, scalars []float64, in []nd.Array) (err error) {
	if len(out) != len(exprs) {
		return nd.Invalid("there are %d outputs for %d expressions", len(out), len(exprs))
	} else if len(out) > MaxOutputs || len(in) > MaxInputs {
		return tooMany(len(out), len(in))
	}
	var key signature
	for i, a := range out {
		if a.Absent() {
			continue
		}
		key.exprs[j.outputs], key.out[j.outputs] = exprs[i], a.Type
		if err := j.addOutput(s, a, out[:i]); err != nil {
			return err
		}
	}
	if j.outputs == 0 {
		return nil
	}
	for i, a := range in {
		key.in[i] = a.Type
	}
	if j.program, err = key.program(j.outputs); err != nil {
		return err
	}
	if lacks := j.program.Needs &^ s.Context().Device().Features; lacks != 0 {
		return nd.Unsupported("the device has no %v; use 32-bit types", lacks)
	}
	if err := j.program.Check(scalars); err != nil {
		return err
	}
	j.scalars = append(j.scalars, scalars...)
	for _, i := range j.program.Inputs {
		if err := j.addInput(s, in[i]); err != nil {
			return err
		}
	}
	for _, dim := range j.program.Indices {
		if err := j.addIndex(dim); err != nil {
			return err
		}
	}
	j.merge()
	return nil
}

func (j *job) addOutput(s *driver.Stream, a nd.Array, earlier []nd.Array) error {
	if j.outputs == 0 {
		j.shape = append(j.shape, a.Shape...)
	} else if !slices.Equal(a.Shape, j.shape) {
		return nd.Invalid("outputs have the shapes %v and %v, which must be the same", j.shape, slices.Clone(a.Shape))
	}
	if a.Repeats() {
		return nd.Invalid("the output %s repeats its elements; write to a copy", a.String())
	}
	if slices.ContainsFunc(earlier, a.Overlaps) {
		return nd.Invalid("two outputs share elements; give each its own")
	}
	o, _ := j.spread(a)
	j.operands = append(j.operands, o)
	j.outputs++
	return a.Data.Check(s)
}

func (j *job) addInput(s *driver.Stream, a nd.Array) error {
	o, ok := j.spread(a)
	if !ok {
		return nd.Invalid("the input %s does not broadcast to the output's shape %v", a.String(), j.shape)
	}
	for i := range j.operands[:j.outputs] {
		out := &j.operands[i]
		if !memory.Overlap(out.data, o.data) {
			continue
		}
		if distance, _ := memory.Distance(out.data, o.data); distance == 0 && out.typ == o.typ && out.strides == o.strides {
			if j.outputs > 1 { // a load from a buffer that is only read may be moved past a store that does not depend on it
				o.twin = uint8(i + 1)
			}
			continue
		}
		if !a.Overlaps(nd.Array{Data: out.data, Type: out.typ, Shape: j.shape, Strides: out.strides[:len(j.shape)]}) {
			continue
		}
		apart, err := Clone(s, a)
		if err != nil {
			return err
		}
		j.copies = append(j.copies, apart)
		o, _ = j.spread(apart)
		break
	}
	j.operands = append(j.operands, o)
	return a.Data.Check(s)
}

// spread returns a with a stride for each dimension of the job, if it broadcasts to them.
func (j *job) spread(a nd.Array) (o operand, ok bool) {
	o.data, o.typ = a.Data, a.Type
	for i, size := range a.Shape {
		dim := i + len(j.shape) - len(a.Shape)
		if dim < 0 || size != 1 && size != j.shape[dim] {
			return o, false
		} else if size != 1 {
			o.strides[dim] = a.Strides[i]
		}
	}
	return o, true
}

func (j *job) addIndex(along int) (err error) {
	if along != AllDims {
		if along, err = nd.Axis(along, len(j.shape)); err != nil {
			return err
		}
	}
	var o operand
	count := 1
	for dim, size := range slices.Backward(j.shape) {
		if along == AllDims || along == dim {
			o.strides[dim], count = count, count*size
		}
	}
	if count-1 > math.MaxInt32 {
		return nd.Limit("the indices of the shape %v do not fit an int32; take it in parts", j.shape)
	}
	j.operands = append(j.operands, o)
	return nil
}

// merge puts the dimensions in the first output's order in memory, and joins those that
// every operand runs straight through. At least one is left.
func (j *job) merge() {
	var room, sizes [nd.MaxRank]int
	dims, lead := room[:0], &j.operands[0].strides
	for dim, size := range j.shape {
		if size != 1 {
			dims = append(dims, dim)
		}
	}
	slices.SortStableFunc(dims, func(a, b int) int { return lead[b] - lead[a] })
	rank := 0
	for _, dim := range dims {
		joins := rank > 0
		for i := 0; joins && i < len(j.operands); i++ {
			strides := &j.operands[i].strides
			joins = strides[dims[rank-1]] == strides[dim]*j.shape[dim]
		}
		if !joins {
			sizes[rank] = 1
			rank++
		}
		dims[rank-1], sizes[rank-1] = dim, sizes[rank-1]*j.shape[dim]
	}
	for i := range j.operands {
		var merged [nd.MaxRank]int
		for to, from := range dims[:rank] {
			merged[to] = j.operands[i].strides[from]
		}
		j.operands[i].strides = merged
	}
	if j.shape = append(j.shape[:0], sizes[:rank]...); rank == 0 {
		j.shape = append(j.shape, 1)
	}
}

// cut runs the job in two parts, which meet at that index of a dimension.
func (j *job) cut(s *driver.Stream, dim, at int) error {
	size := j.shape[dim]
	defer func() { j.shape[dim] = size }()
	j.shape[dim] = at
	if err := j.run(s); err != nil {
		return err
	}
	j.advance(dim, at)
	defer j.advance(dim, -at)
	j.shape[dim] = size - at
	return j.run(s)
}

func (j *job) advance(dim, by int) {
	for i := range j.operands {
		j.operands[i].first += by * j.operands[i].strides[dim]
	}
}

// array returns what [Pass] needs of an operand.
func (o *operand) array() nd.Array {
	return nd.Array{Data: o.data.Slice(o.first*o.typ.Size(), o.data.Len()), Type: o.typ}
}
