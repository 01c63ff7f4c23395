package launch_test

import (
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func ExampleRun() {
	saxpy := ptx.Define("saxpy", func(k *ptx.Builder, a ptx.Val[float32], x ptx.In[float32], y ptx.InOut[float32]) {
		for i := range k.GridStride(y.Len()) {
			y.Set(i, a.Mul(x.At(i)).Add(y.At(i)))
		}
	})

	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	s := gpu.Stream()
	x, _ := memory.From(s, []float32{1, 2, 3, 4})
	y, _ := memory.Alloc[float32](s, 4)

	if err := launch.Run(s, saxpy, launch.For(4), 2.0, x, y); err != nil {
		log.Fatal(err)
	}
	fmt.Println(y.ToHost(s))
	fmt.Println(launch.Run(s, saxpy, launch.For(4), 1e39, x, y))
	// Output:
	// [2 4 6 8] <nil>
	// launch.Run saxpy: argument 1: 1e+39 overflows float32; scale it, or give the parameter a wider type
}

func ExampleGrid() {
	table := ptx.Define("table", func(k *ptx.Builder, out ptx.Out[int32]) {
		at, width := k.GlobalIdx(), k.GridDim().X.Mul(k.BlockDim().X)
		out.Set(at.Y.Mul(width).Add(at.X), ptx.Convert[int32](at.Y.MulC(10).Add(at.X)))
	})

	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	s := gpu.Stream()
	out, _ := memory.Alloc[int32](s, 8)

	if err := launch.Run(s, table, launch.Grid(2, 2).Block(2), out); err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.ToHost(s))
	// Output: [0 1 2 3 10 11 12 13] <nil>
}
