package backend_test

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/host"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// A dense layer: y = relu(x·wᵀ + bias).
func Example() {
	b := host.New() // or compute.Open("cuda:0")
	defer b.Close()
	x, _ := backend.From(b, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	w, _ := backend.From(b, []float32{1, 0, -1, 1, 1, 1}, 2, 3)
	bias, _ := backend.From(b, []float32{1, 10})
	y, _ := b.Alloc(backend.Float32, 2, 2)

	b.Gemm(1, x, w, 0, y, backend.GemmConfig{TransB: true})
	b.Binary(backend.Add, y, y, bias)
	b.Unary(backend.ReLU, y, y)
	fmt.Println(backend.ToHost[float32](b, y))
	// Output: [0 16 0 25] <nil>
}

// One copy can transpose and convert.
func ExampleBackend_copy() {
	b := host.New()
	defer b.Close()
	x, _ := backend.From(b, []float32{1, 2, 3, 4, 5, 257}, 2, 3)
	y, _ := b.Alloc(backend.BFloat16, 3, 2)

	b.Copy(y, x, 1, 0)
	fmt.Println(backend.ToHost[dtype.BFloat16](b, y))
	// Output: [1 4 2 5 3 256] <nil>
}

func ExampleTensor_Slice() {
	b := host.New()
	defer b.Close()
	x, _ := b.Alloc(backend.Float32, 3, 2)

	backend.CopyFrom(b, x.Slice(1, 2), []float32{7, 8})
	all := make([]float32, x.Len())
	backend.CopyTo(b, all, x)
	fmt.Println(x.Slice(1, 2), all)
	// Output: float32[1 2] [0 0 7 8 0 0]
}

func ExampleConv2DConfig_Shape() {
	config := backend.Conv2DConfig{Stride: [2]int{2, 2}, Padding: [2]int{3, 3}}
	fmt.Println(config.Shape([]int{8, 3, 224, 224}, []int{64, 3, 7, 7}))
	// Output: [8 64 112 112] <nil>
}
