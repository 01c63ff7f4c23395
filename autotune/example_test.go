package autotune_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func Example() {
	type Key struct{ Log2N int }
	type Config struct{ PerThread int }
	op := autotune.NewOp[Key, Config]("example.Double", 1)

	double := ptx.Define("double", func(k *ptx.Builder, y ptx.InOut[float32]) {
		for i := range k.GridStride(y.Len()) {
			y.Set(i, y.At(i).Add(y.At(i)))
		}
	})
	gpu, _ := driver.Open("auto")
	defer gpu.Close()
	s := gpu.Stream()
	run := func(c Config, y memory.Buffer[float32]) error {
		return launch.Run(s, double, launch.For(y.Len()/c.PerThread), y)
	}
	y, _ := memory.From(s, slices.Repeat([]float32{1}, 1024))

	candidates := []Config{{1}, {2}, {4}}
	_, err := op.Tune(context.Background(), s, Key{10}, candidates, func(box *autotune.Sandbox) (autotune.Trial[Config], error) {
		clone, err := autotune.Clone(box, y)
		return autotune.Trial[Config]{
			Run: func(c Config) error { return run(c, clone) },
			Check: func() error {
				got, err := clone.ToHost(s)
				if i := slices.IndexFunc(got, func(x float32) bool { return x != 2 }); i >= 0 {
					return fmt.Errorf("element %d is %v", i, got[i])
				}
				return err
			},
		}, err
	})
	fmt.Println(err)

	// However often tuning ran the kernel, y is doubled once.
	best, found := op.Lookup(gpu, Key{10})
	run(best, y)
	host, _ := y.ToHost(s)
	fmt.Println(found, host[:3])
	// Output:
	// <nil>
	// true [2 2 2]
}

func ExampleSpace() {
	type Config struct{ Tile, Stages int }
	fmt.Println(autotune.Space(Config{},
		autotune.Vary(func(c *Config) *int { return &c.Tile }, 128, 256, 128),
		autotune.Vary(func(c *Config) *int { return &c.Stages }, 2, 3, 4),
		autotune.Where(func(c Config) bool { return c.Tile*c.Stages <= 512 }),
	))
	// Output: [{128 2} {128 3} {128 4} {256 2}]
}
