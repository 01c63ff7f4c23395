package onnx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
)

// The model adds a bias to rows of scores, and takes their softmax.
func Example() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	model, err := onnx.Load(gpu, "testdata/example.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	fmt.Println(model.Inputs())

	scores := onnx.Tensor([]float32{0, 1, 2, 5, 1, 2}, 2, 3)
	outputs, err := model.Run(context.Background(), map[string]onnx.Value{"scores": scores})
	if err != nil {
		log.Fatal(err)
	}
	chances, _ := onnx.Elements[float32](outputs["chances"])
	fmt.Printf("%v %.2f\n", outputs["chances"], chances)
	// Output:
	// [scores float32[batch 3]]
	// float32[2 3] [0.33 0.33 0.33 0.99 0.01 0.01]
}

func ExampleModel_RunOn() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	model, err := onnx.Load(gpu, "testdata/example.onnx")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	s := gpu.Stream()
	scores, _ := memory.From(s, []float32{5, 1, 2})
	outputs, err := model.RunOn(context.Background(), s, map[string]onnx.DeviceTensor{"scores": onnx.Wrap(scores, 1, 3)})
	if err != nil {
		log.Fatal(err)
	}
	chances, _ := onnx.Buffer[float32](outputs["chances"])
	defer chances.Close()
	host, _ := chances.ToHost(s)
	fmt.Printf("%.2f\n", host)
	// Output: [0.99 0.01 0.01]
}
