package quant

import (
	"cmp"
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Quantize checks and enqueues dnn.Quantize.
func Quantize(s *driver.Stream, m Matrix, x view.Tensor, givenScales bool) error {
	scales := view.Out
	if givenScales {
		scales = view.In
	}
	err := m.check(s, view.Out, scales, view.Operand{Name: "x", Tensor: &x})
	if err = cmp.Or(err, x.Shaped("x", m.rows(), m.cols())); err == nil && !givenScales {
		err = m.calibrate(s, x)
	}
	if err != nil {
		return err
	}
	m.broadcast()
	return m.convert(s, kernel.Of(encoder{m.format(), x.Data.Type, m.vector(x)}), x)
}

// Dequantize checks and enqueues dnn.Dequantize.
func Dequantize(s *driver.Stream, y view.Tensor, m Matrix) error {
	err := m.check(s, view.In, view.In, view.Operand{Name: "y", Tensor: &y, Role: view.Out})
	if err := cmp.Or(err, y.Shaped("y", m.rows(), m.cols())); err != nil {
		return err
	}
	m.broadcast()
	return m.decode(s, y)
}

func (m *Matrix) decode(s *driver.Stream, y view.Tensor) error {
	return m.convert(s, kernel.Of(decoder{m.format(), y.Data.Type, m.vector(y)}), y)
}

// convert launches an encoder or a decoder between m and x.
func (m *Matrix) convert(s *driver.Stream, k *ptx.Kernel, x view.Tensor) error {
	if x.Len() == 0 {
		return nil
	}
	call, n := kernel.NewCall(), m.vector(x)
	m.pass(call)
	call.AddStrided(x)
	call.AddInts(x.Len()/n, m.cols()/n)
	return call.Run(s, k, kit.Grid(s, kit.CeilDiv(x.Len()/n, threads)))
}

// eachRun shares out a matrix's runs of n columns. Its parameters, the last, count those in all and in a row.
func eachRun(k *ptx.Builder, n int, body func(run, row, col ptx.Int)) {
	k.SetBlock(threads)
	runs, inRow := kernel.Int(k), kernel.Int(k)
	k.EndPrologue()
	for i := range k.GridStride(runs) {
		index := kernel.Unravel(i, inRow)
		body(i, index[0], index[1].MulC(n))
	}
}

type decoder struct {
	format
	y      view.Type
	vector int
}

func (v decoder) Name() string { return fmt.Sprintf("dequantize_%v_%v_v%d", v.format, v.y, v.vector) }

func (v decoder) Define(k *ptx.Builder) {
	read, y := v.declareReader(k, v.vector), declareLines(k, kernel.InOut(k, v.y), v.vector)
	eachRun(k, v.vector, func(_, row, col ptx.Int) { y.store(row, col, read(row, col)) })
}

type encoder struct {
	format
	x      view.Type
	vector int
}

func (v encoder) Name() string { return fmt.Sprintf("quantize_%v_%v_v%d", v.format, v.x, v.vector) }

func (v encoder) Define(k *ptx.Builder) {
	scaling := v.declareScaling(k)
	out, in := declareLines(k, kernel.InOut(k, v.codes), v.vector), declareLines(k, kernel.In(k, v.x), v.vector)
	eachRun(k, v.vector, func(_, row, col ptx.Int) {
		x := in.load(row, col, v.vector)
		scale, zero := scaling.at(row, col)
		code := func(i int) kernel.Float { return v.round(steps(x[i], scale), zero) }
		out.store(row, col.DivC(v.perByte()), rows.Map(v.vector/v.perByte(), func(i int) kernel.Float {
			if v.codes == Int4 {
				return code(2*i + 1).MulC(16).Add(code(2 * i))
			}
			return code(i)
		}))
	})
}

// steps returns x/scale, or zero if the scale is.
func steps(x, scale kernel.Float) kernel.Float {
	return ptx.Select(scale.EqC(0), scale, x.Div(scale))
}

// round returns the code that is nearest to so many steps past a zero. The 8-bit floats round as they are stored.
func (f format) round(steps, zero kernel.Float) kernel.Float {
	if !f.integers() {
		return steps
	}
	least, _, most := f.limits()
	whole := ptx.Floor(zero) // added last, so that ties go to an even number of steps
	return ptx.RoundToEven(steps.Add(zero.Sub(whole))).Add(whole).MaxC(least).MinC(most)
}
