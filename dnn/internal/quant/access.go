package quant

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// lines is a matrix that is reached a run of a row's elements at a time.
type lines struct {
	buffer  kernel.Buffer
	strides []ptx.Int
	whole   bool // runs are contiguous and aligned
}

// declareLines declares a matrix whose arguments come from [kernel.Call.AddStrided].
func declareLines(k *ptx.Builder, buffer kernel.Buffer, run int) lines {
	return lines{buffer, kernel.Ints(k, 2), run == vector}
}

func (l lines) at(row, col ptx.Int) ptx.Int {
	if l.whole {
		return row.Mul(l.strides[0]).Add(col)
	}
	return kernel.Offset([]ptx.Int{row, col}, l.strides)
}

func (l lines) load(row, col ptx.Int, n int) []kernel.Float {
	if l.whole {
		return l.buffer.Load(l.at(row, col), n)
	}
	return rows.Map(n, func(i int) kernel.Float { return l.buffer.At(l.at(row, col.AddC(i))) })
}

func (l lines) store(row, col ptx.Int, values []kernel.Float) {
	if l.whole {
		l.buffer.Store(l.at(row, col), values...)
		return
	}
	for i, x := range values {
		l.buffer.Store(l.at(row, col.AddC(i)), x)
	}
}

// scaling is a matrix's scales and zeros, in a kernel.
type scaling struct {
	format
	scale, zero kernel.Strided
	group       kernel.Divisor
}

// pass adds the arguments of declareScaling, and then those of the codes as lines.
func (m *Matrix) pass(call kernel.Call) {
	call.AddStrided(m.Scales, m.Zeros)
	call.AddDivisors(m.group())
	call.AddStrided(m.Codes)
}

// slots returns those of the scales and the zeros.
func (f format) slots() (scales, zeros kernel.Slot) {
	if scales = (kernel.Slot{Type: f.scales, Rank: 2}); f.zeros {
		zeros = scales
	}
	return scales, zeros
}

func (f format) declareScaling(k *ptx.Builder) scaling {
	scales, zeros := f.slots()
	return scaling{f, scales.In(k), zeros.In(k), kernel.NewDivisor(k)}
}

func (s scaling) at(row, col ptx.Int) (scale, zero kernel.Float) {
	group := s.group.Floor(col)
	if _, middle, _ := s.limits(); !s.zeros {
		return s.scale.At(row, group), ptx.Const(row.Builder(), middle)
	}
	return s.scale.At(row, group), s.zero.At(row, group)
}

// declareReader declares what [Matrix.pass] passes. The reader returns n elements of one group.
func (f format) declareReader(k *ptx.Builder, n int) func(row, col ptx.Int) []kernel.Float {
	scaling := f.declareScaling(k)
	var load func(row, col ptx.Int, n int) []kernel.Float
	if f.codes == Int4 {
		bytes, places := ptx.Param[ptx.In[uint8]](k), declareLines(k, kernel.Buffer{}, n)
		load = func(row, col ptx.Int, n int) (codes []kernel.Float) {
			for _, b := range bytes.Load(places.at(row, col.ShrC(1)), n/2) {
				both := ptx.Convert[uint32](b)
				codes = append(codes, ptx.Convert[float32](both.AndC(15)), ptx.Convert[float32](both.ShrC(4)))
			}
			return codes
		}
	} else {
		load = declareLines(k, kernel.In(k, f.codes), n).load
	}
	return func(row, col ptx.Int) []kernel.Float {
		codes := load(row, col, n)
		scale, zero := scaling.at(row, col)
		return rows.Map(n, func(i int) kernel.Float { return codes[i].Sub(zero).Mul(scale) })
	}
}
