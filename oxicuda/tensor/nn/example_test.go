package nn_test

import (
	"fmt"
	"log"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
)

type Block struct {
	Norm *nn.LayerNorm `nn:"ln_1"`
	MLP  nn.Sequence
}

func (b *Block) Forward(x *tensor.Tensor) *tensor.Tensor {
	return x.Add(b.MLP.Forward(b.Norm.Forward(x)))
}

func Example() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	e := tensor.NewEngine(gpu.Stream())
	defer e.Close()

	block := &Block{
		Norm: nn.NewLayerNorm(e, 8),
		MLP:  nn.Sequence{nn.NewLinear(e, 8, 16), nn.Activation(dnn.GELU), nn.NewLinear(e, 16, 8, nn.NoBias())},
	}
	fmt.Println(slices.Sorted(maps.Keys(nn.State(block))))
	fmt.Println(block.Forward(tensor.RandN(e, tensor.Float32, 2, 8)))
	// Output:
	// [ln_1.bias ln_1.weight mlp.0.bias mlp.0.weight mlp.2.weight]
	// float32[2 8]
}
