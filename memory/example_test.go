package memory_test

import (
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

func Example() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	s := gpu.Stream()

	x, _ := memory.From(s, []float32{1, 2, 3, 4})
	defer x.Close()
	y, _ := memory.Alloc[float32](s, 4)
	defer y.Close()
	memory.Copy(s, y.Slice(0, 2), x.Slice(2, 4))
	fmt.Println(y.ToHost(s))
	// Output: [3 4 0 0] <nil>
}

func ExampleScratch() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	s := gpu.Stream()
	x, _ := memory.From(s, []int32{1, 2, 3, 4})

	// Shift x by one. The copies may run long after Close.
	tmp, _ := memory.Scratch[int32](s, 3)
	memory.Copy(s, tmp, x.Slice(0, 3))
	memory.Copy(s, x.Slice(1, 4), tmp)
	tmp.Close()

	fmt.Println(x.ToHost(s))
	// Output: [1 1 2 3] <nil>
}
