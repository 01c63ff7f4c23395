package pipeline_test

import (
	"cmp"
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/pipeline"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// This differentiates the mean of (x·a·b - y)², with a on one device and b on another.
func Example() {
	var engines []*tensor.Engine
	for _, name := range []string{"emu", "emu:1"} {
		gpu, err := driver.Open(name)
		if err != nil {
			log.Fatal(err)
		}
		defer gpu.Close()
		engines = append(engines, tensor.NewEngine(gpu.Stream()))
	}
	a, b := tensor.Full(engines[0], tensor.Float32, 2).RequireGrad(), tensor.Full(engines[1], tensor.Float32, 3).RequireGrad()
	p, err := pipeline.New(pipeline.OneFOneB(2, 2), pipeline.Layer(engines[0], a.Mul), pipeline.Layer(engines[1], b.Mul))
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	x, y := tensor.From(engines[0], []float32{1, 1, 2, 2}), tensor.From(engines[0], []float32{5, 5, 10, 10})
	_, err = p.ForwardBackward(func(got, want *tensor.Tensor) *tensor.Tensor { return got.MSELoss(want, dnn.MeanLoss) }, y, x)
	da, err1 := a.Grad().Item()
	db, err2 := b.Grad().Item()
	fmt.Println(da, db, cmp.Or(err, err1, err2))
	// Output: 15 10 <nil>
}

func ExampleOneFOneB() {
	for _, steps := range pipeline.OneFOneB(3, 4) {
		fmt.Println(steps)
	}
	// Output:
	// [F0.0 F0.1 F0.2 B0.0 F0.3 B0.1 B0.2 B0.3]
	// [F1.0 F1.1 B1.0 F1.2 B1.1 F1.3 B1.2 B1.3]
	// [F2.0 B2.0 F2.1 B2.1 F2.2 B2.2 F2.3 B2.3]
}
