package tensor_test

import (
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func open() (*tensor.Engine, func() error) {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	return tensor.NewEngine(gpu.Stream()), gpu.Close
}

// Gradient descent fits a line.
func Example() {
	e, done := open()
	defer done()
	x, y := tensor.From(e, []float32{-1, 0, 1}), tensor.From(e, []float32{-1, 1, 3})
	slope, intercept := tensor.Zeros(e, tensor.Float32).RequireGrad(), tensor.Zeros(e, tensor.Float32).RequireGrad()

	for range 10 {
		err := e.Scope(func() error {
			err := x.Mul(slope).Add(intercept).MSELoss(y, dnn.MeanLoss).Backward()
			e.NoGrad(func() {
				for _, w := range []*tensor.Tensor{slope, intercept} {
					w.AddScaled(-0.5, w.Grad())
					w.ZeroGrad()
				}
			})
			return err
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	line, _ := tensor.ToHost[float32](tensor.Stack(0, slope, intercept))
	fmt.Printf("%.2f\n", line)
	// Output: [2.00 1.00]
}

func ExampleEngine_Scope() {
	e, done := open()
	defer done()
	err := e.Scope(func() error {
		x := tensor.Zeros(e, tensor.Float32, 2, 3)
		_, err := x.MatMul(x).ReLU().Sum().Item()
		return err
	})
	fmt.Println(err)
	// Output: tensor.MatMul: cannot multiply the shapes [2 3] and [2 3]; the first needs a column for each row of the second
}

func ExampleTensor_Slice() {
	e, done := open()
	defer done()
	x := tensor.From(e, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	corner := x.Slice(1, -2, tensor.End).At(1) // x[1, -2:]
	fmt.Println(corner)
	fmt.Println(tensor.ToHost[float32](corner))
	// Output:
	// float32[2]
	// [5 6] <nil>
}

func ExampleCheckpoint() {
	e, done := open()
	defer done()
	x, runs := tensor.Full(e, tensor.Float32, 3).RequireGrad(), 0
	y := tensor.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		runs++
		return in[0].Mul(in[0])
	}, x)
	y.Backward()
	slope, _ := x.Grad().Item()
	fmt.Println(slope, runs)
	// Output: 6 2
}

// A kernel of one's own computes the result, and the package's operations its gradient.
func ExampleOperation() {
	kernel := ptx.Define("cube", func(k *ptx.Builder, y ptx.Out[float32], x ptx.In[float32]) {
		for i := range k.GridStride(y.Len()) {
			y.Set(i, x.At(i).Mul(x.At(i)).Mul(x.At(i)))
		}
	})
	cube := tensor.Operation{
		Name: "cube",
		Forward: func(in []*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor, error) {
			e := in[0].Engine()
			y := tensor.Empty(e, tensor.Float32, in[0].Shape()...)
			src, _ := tensor.Buffer[float32](in[0].Contiguous()) // the operation's scope reports a failure
			dst, _ := tensor.Buffer[float32](y)
			return y, in, launch.Run(e.Stream(), kernel, launch.For(dst.Len()), dst, src)
		},
		Backward: func(dy *tensor.Tensor, saved []*tensor.Tensor, _ []bool) ([]*tensor.Tensor, error) {
			return []*tensor.Tensor{saved[0].Mul(saved[0]).Mul(dy).MulC(3)}, nil
		},
	}

	e, done := open()
	defer done()
	x := tensor.From(e, []float32{1, 2}).RequireGrad()
	y := cube.Apply(x)
	y.Sum().Backward()
	fmt.Println(tensor.ToHost[float32](y))
	fmt.Println(tensor.ToHost[float32](x.Grad()))
	// Output:
	// [1 8] <nil>
	// [3 12] <nil>
}
