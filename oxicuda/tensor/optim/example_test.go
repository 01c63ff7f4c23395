package optim_test

import (
	"cmp"
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
)

// This fits the line y = 2x + 1.
func Example() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	e := tensor.NewEngine(gpu.Stream())
	defer e.Close()

	x, y := tensor.From(e, []float32{-1, 1}, 2, 1), tensor.From(e, []float32{-1, 3}, 2, 1)
	line := nn.NewLinear(e, 1, 1)
	opt, err := optim.SGD(nn.Parameters(line), 0.4)
	for step := 0; step < 8 && err == nil; step++ {
		err = e.Scope(func() error {
			opt.ZeroGrad()
			loss := line.Forward(x).MSELoss(y, dnn.MeanLoss)
			return cmp.Or(loss.Backward(), opt.Step())
		})
	}
	slope, err1 := line.Weight.Item()
	intercept, err2 := line.Bias.Item()
	fmt.Printf("%.3f %.3f %v\n", slope, intercept, cmp.Or(err, err1, err2))
	// Output: 2.000 1.000 <nil>
}
