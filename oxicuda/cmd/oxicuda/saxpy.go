package main

import (
	"fmt"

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

func init() { ptx.Register(func() []*ptx.Kernel { return []*ptx.Kernel{saxpy} }) }

// checkSaxpy shows that a device compiles a kernel, runs it and copies both ways.
func checkSaxpy(s *driver.Stream) error {
	const n = 1000
	host := make([]float32, 2*n)
	for i := range n {
		host[i], host[n+i] = float32(i), 1
	}
	both, err := memory.From(s, host)
	if err != nil {
		return err
	}
	defer both.Close()
	x, y := both.Slice(0, n), both.Slice(n, 2*n)
	if err := launch.Run(s, saxpy, launch.For(n), 2, x, y); err != nil {
		return err
	}
	result, err := y.ToHost(s)
	for i, got := range result {
		if want := float32(2*i + 1); got != want {
			return fmt.Errorf("saxpy gave %v for element %d, not %v", got, i, want)
		}
	}
	return err
}
