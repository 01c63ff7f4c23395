package kit_test

import (
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const threads = 64

// power is all that is compiled into a kernel, and so its key.
type power int

func (p power) define() *ptx.Kernel {
	return ptx.Define(fmt.Sprint("power", p), func(k *ptx.Builder, x ptx.InOut[int32], tiles ptx.Int) {
		k.SetBlock(threads)
		for tile := range kit.Blocks(k, tiles) {
			i := tile.MulC(threads).Add(k.ThreadIdx().X)
			k.If(i.Lt(x.Len()), func() {
				base := x.At(i)
				product := base
				for range p - 1 {
					product = product.Mul(base)
				}
				x.Set(i, product)
			})
		}
	})
}

// raise compiles once for each power, and allocates nothing from then on.
func raise(s *driver.Stream, x memory.Buffer[int32], p power) error {
	tiles := kit.CeilDiv(x.Len(), threads)
	args := kit.Args()
	launch.AddBuffer(args, x)
	args.AddInts(tiles)
	return kit.Run(s, kit.Cached(p, p.define), kit.Grid(s, tiles), args)
}

func Example() {
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	s := gpu.Stream()
	x, err := memory.From(s, []int32{1, 2, 3, 4})
	if err == nil {
		err = raise(s, x, 3)
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(x.ToHost(s))
	// Output: [1 8 27 64] <nil>
}
