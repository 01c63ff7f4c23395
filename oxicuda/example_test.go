package oxicuda_test

import (
	"errors"
	"fmt"

	"github.com/oxicuda-go/oxicuda/oxicuda"
)

func Example() {
	gpu, _ := oxicuda.Open("auto")
	defer gpu.Close()
	s := gpu.Stream()

	x, _ := oxicuda.From(s, []float32{1, 2, 3, 4})
	y, _ := oxicuda.Alloc[float32](s, 4)
	oxicuda.Copy(s, y.Slice(0, 2), x.Slice(2, 4))
	fmt.Println(y.ToHost(s))

	y.Close()
	fmt.Println(errors.Is(y.Clear(s), oxicuda.ErrClosed))
	// Output:
	// [3 4 0 0] <nil>
	// true
}
