package conv

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/activation"
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// fusion is what a forward kernel has compiled in of the work after its sums.
type fusion struct {
	bias, residual view.Type // zero if absent
	inPlace        bool      // the residual is the output
	activation     activation.Kind
}

func (p *Problem) fusion() fusion {
	return fusion{p.Bias.Data.Type, p.Residual.Data.Type, !p.Residual.Absent() && p.Residual.Same(p.Y), p.Activation}
}

// String is the end of a kernel's name.
func (f fusion) String() (name string) {
	if f.bias != 0 {
		name += "_bias_" + f.bias.String()
	}
	if f.inPlace {
		name += "_onto"
	} else if f.residual != 0 {
		name += "_residual"
	}
	if f.activation != activation.None {
		name += "_" + f.activation.String()
	}
	return name
}

// epilogue is the device's side of a fusion.
type epilogue struct {
	fusion
	y, biases, residuals kernel.Buffer
	biasStride           ptx.Int
}

// declare declares the parameters that [Problem.passFusion] gives. A kernel that
// writes by other means, and is not in place, passes the zero y.
func (f fusion) declare(k *ptx.Builder, y kernel.Buffer) epilogue {
	e := epilogue{fusion: f, y: y, residuals: y}
	if f.bias != 0 {
		e.biases, e.biasStride = kernel.In(k, f.bias), kernel.Int(k)
	}
	if f.residual != 0 && !f.inPlace {
		e.residuals = kernel.In(k, f.residual)
	}
	return e
}

func (p *Problem) passFusion(call kernel.Call) {
	f := p.fusion()
	if f.bias != 0 {
		p.Bias.Data.Pass(call.Args)
		call.AddInts(p.Bias.Strides[0])
	}
	if f.residual != 0 && !f.inPlace {
		p.Residual.Data.Pass(call.Args)
	}
}

// biasOf reads the bias of one of Y's channels. Without a bias it gives a value that is never used.
func (e epilogue) biasOf(channel ptx.Int) (bias kernel.Float) {
	if e.bias != 0 {
		bias = e.biases.At(channel.Mul(e.biasStride))
	}
	return bias
}

// finish returns the results for sums that lie side by side in Y from an index on,
// by the rules of [kernel.Buffer.Load]. Each has its value from [epilogue.biasOf].
func (e epilogue) finish(at ptx.Int, sums, biases []kernel.Float) []kernel.Float {
	var residuals []kernel.Float
	if e.residual != 0 {
		residuals = e.residuals.Load(at, len(sums))
	}
	results := make([]kernel.Float, len(sums))
	for i, x := range sums {
		if e.bias != 0 {
			x = x.Add(biases[i])
		}
		if e.residual != 0 {
			x = x.Add(residuals[i])
		}
		results[i] = e.activation.Apply(x)
	}
	return results
}

// store finishes such sums, and writes them.
func (e epilogue) store(at ptx.Int, sums, biases []kernel.Float) {
	e.y.Store(at, e.finish(at, sums, biases)...)
}
