package blas_test

import (
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func must[T any](x T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return x
}

func ExampleGemm() {
	gpu := must(driver.Open("auto"))
	defer gpu.Close()
	s := gpu.Stream()

	x := must(memory.From(s, []float32{1, 2, 3, 4}))
	z := must(memory.Alloc[float32](s, 4))
	a, c := blas.NewMatrix(2, 2, x), blas.NewMatrix(2, 2, z)
	if err := blas.Gemm(s, 1, a, a.T(), 0, c); err != nil {
		log.Panic(err)
	}
	fmt.Println(must(z.ToHost(s)))
	// Output: [5 11 11 25]
}

// Sixteen-bit inputs run on tensor cores, and the result can keep all 32 bits of the sum.
func ExampleMatMul() {
	gpu := must(driver.Open("auto"))
	defer gpu.Close()
	s := gpu.Stream()

	host := make([]dtype.BFloat16, 2*64)
	for i := range host {
		host[i] = dtype.NewBFloat16(float64(i))
	}
	a := blas.NewMatrix(2, 64, must(memory.From(s, host)))
	z := must(memory.Alloc[float32](s, 4))
	if err := blas.MatMul(s, a, a.T(), blas.NewMatrix(2, 2, z), blas.Alpha(0.5)); err != nil {
		log.Panic(err)
	}
	fmt.Println(must(z.ToHost(s)))
	// Output: [42672 107184 107184 302768]
}
