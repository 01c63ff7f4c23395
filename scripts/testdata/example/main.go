// Example is a user's first program. scripts/check-dist.sh builds it outside the
// workspace.
package main

import (
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var saxpy = ptx.Define("saxpy", func(k *ptx.Builder, a ptx.Val[float32], x ptx.In[float32], y ptx.InOut[float32]) {
	for i := range k.GridStride(y.Len()) {
		y.Set(i, a.Mul(x.At(i)).Add(y.At(i)))
	}
})

func main() {
	gpu, err := driver.Open("auto")
	check(err)
	defer gpu.Close()
	s := gpu.Stream()
	x, err := memory.From(s, []float32{1, 2, 3, 4})
	check(err)
	y, err := memory.Alloc[float32](s, 4)
	check(err)
	check(launch.Run(s, saxpy, launch.For(4), 2.0, x, y))

	z, err := memory.Alloc[float32](s, 4)
	check(err)
	a, b, c := blas.NewMatrix(2, 2, x), blas.NewMatrix(2, 2, y), blas.NewMatrix(2, 2, z)
	check(blas.Gemm(s, 1, a, b.T(), 0, c))
	host, err := z.ToHost(s)
	check(err)
	fmt.Println(host)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
