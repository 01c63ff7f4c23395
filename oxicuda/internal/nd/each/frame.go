package each

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// reach is how an operand's elements lie along the last dimension.
type reach uint8

const (
	strided  reach = iota // at a distance that the launch gives
	straight              // side by side, and aligned
	repeated              // one serves them all
	turned                // side by side along the dimension before
)

// slot is what a kernel knows of an array.
type slot struct {
	typ   nd.Type
	twin  uint8
	reach reach
}

// frame is what every kernel knows of a job. Indices have no slots, and are strided.
type frame struct {
	program *Program
	rank    int
	slots   [MaxOutputs + MaxInputs]slot
}

func (j *job) frame() frame {
	f := frame{program: j.program, rank: len(j.shape)}
	for i := range f.arrays() {
		f.slots[i] = slot{typ: j.operands[i].typ, twin: j.operands[i].twin}
	}
	return f
}

func (f frame) outputs() int { return len(f.program.results) }
func (f frame) arrays() int  { return len(f.program.results) + len(f.program.Inputs) }

// name tells a profile's reader the last step of the first result, and the types.
func (f frame) name(layout string) string {
	parts := []string{"each", f.program.results[0].node.Value().op.String()}
	for _, s := range f.slots[:f.arrays()] {
		if name := s.typ.String(); name != parts[len(parts)-1] {
			parts = append(parts, name)
		}
	}
	return fmt.Sprintf("%s_%dto%d_%s", strings.Join(parts, "_"), len(f.program.Inputs), f.outputs(), layout)
}

// port is an operand within a kernel.
type port struct {
	Buffer
	slot
	first   ptx.Int // of an index
	strides []ptx.Int
}

// ports is a job's operands within a kernel.
type ports struct {
	out, in, indices []port
	program          *Program
	body             Body
}

// buffers declares the arrays alone.
func (f frame) buffers(k *ptx.Builder) []port {
	all := make([]port, f.arrays())
	for i, s := range f.slots[:len(all)] {
		if all[i].slot = s; s.twin > 0 {
			all[i].Buffer = all[s.twin-1].Buffer
		} else {
			all[i].Buffer = declare(k, s.typ, i < f.outputs())
		}
	}
	return all
}

func (j *job) passBuffers(c kernel.Call) {
	for i := range j.operands {
		if o := &j.operands[i]; o.typ != 0 && o.twin == 0 {
			Pass(c, o.array())
		}
	}
}

// declare declares the parameters that [job.pass] has arguments for.
func (f frame) declare(k *ptx.Builder) ports {
	all := append(f.buffers(k), make([]port, len(f.program.Indices))...)
	for i := range all {
		p := &all[i]
		if p.typ == 0 {
			p.first = kernel.Int(k)
		}
		for dim := range f.rank {
			switch {
			case dim == f.rank-1 && p.reach == repeated:
				p.strides = append(p.strides, k.Int(0))
			case dim == f.rank-1 && p.reach == straight:
				p.strides = append(p.strides, k.Int(1))
			default:
				p.strides = append(p.strides, kernel.Int(k))
			}
		}
	}
	return ports{all[:f.outputs()], all[f.outputs():f.arrays()], all[f.arrays():], f.program, f.program.Declare(k)}
}

func (j *job) pass(c kernel.Call, f frame) {
	j.passBuffers(c)
	for i := range j.operands {
		o, given := &j.operands[i], f.rank
		if o.typ == 0 {
			c.AddInts(o.first)
		} else if r := f.slots[i].reach; r == repeated || r == straight {
			given--
		}
		c.AddInts(o.strides[:given]...)
	}
	j.program.Pass(c, j.scalars)
}

// offset returns where an element is, and that of one some way further along its row.
func (p port) offset(index []ptx.Int, along int) ptx.Int {
	at := index[0].Mul(p.strides[0])
	for dim := 1; dim < len(index); dim++ {
		at = at.Add(index[dim].Mul(p.strides[dim]))
	}
	return at.Add(p.strides[len(index)-1].MulC(along))
}

// compute returns the results for an element, given a value for each input that is read.
func (p ports) compute(read []Value, index []ptx.Int, along int) []Value {
	var in [MaxInputs]Value
	for i, v := range read {
		in[p.program.Inputs[i]] = v
	}
	indices := make([]ptx.Int, len(p.indices))
	for i, count := range p.indices {
		indices[i] = count.offset(index, along).Add(count.first)
	}
	return p.body(in[:], indices)
}

// unravel returns the index of element n, given the sizes of all but the first dimension.
func unravel(n ptx.Int, sizes []kit.Divisor) []ptx.Int {
	index := make([]ptx.Int, len(sizes)+1)
	for dim := len(sizes); dim > 0; dim-- {
		n, index[dim] = sizes[dim-1].Split(n)
	}
	index[0] = n
	return index
}
