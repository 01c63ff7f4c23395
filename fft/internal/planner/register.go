package planner

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(representatives)
	ptx.Register(convolutions)
}

// representatives returns a kernel of each method, the two of a long transform, and one of a cluster.
func representatives() []*ptx.Kernel {
	var list []*ptx.Kernel
	for n, precision := range map[int]arith.Precision{4096: arith.Single, 1000: arith.Double, 1009: arith.Single, 94: arith.Single, 1 << 15: arith.Single} {
		shape := []int{n}
		p := Problem{Precision: precision, Shape: shape, Batch: 1, Src: Packed(shape), Dst: Packed(shape),
			Device: driver.Device{MaxThreads: 1024, MaxShared: 64 << 10}}
		for _, pass := range p.Schedule(p.Choose()).Passes {
			list = append(list, pass.Kernel())
		}
	}
	shape := []int{1 << 16}
	p := Problem{Precision: arith.Single, Shape: shape, Batch: 1, Src: Packed(shape), Dst: Packed(shape),
		Device: driver.Device{MaxThreads: 1024, MaxShared: 227 << 10, Features: clusterNeeds | ptx.FeatureInlinePTX}}
	return append(list, p.Schedule(p.Choose()).Passes[0].Kernel())
}

// convolutions returns a complex and a real circular convolution, and a real one by overlap-save.
func convolutions() (list []*ptx.Kernel) {
	shape := []int{4096}
	p := Problem{Precision: arith.Single, Shape: shape, Batch: 1, Src: Packed(shape), Dst: Packed(shape),
		Device: driver.Device{MaxThreads: 1024, MaxShared: 64 << 10}}
	round := Axis{Signal: 4096, Taps: 4096, Result: 4096, Before: 4095, Circular: true}
	short := Axis{Signal: 1 << 20, Taps: 129, Result: 1 << 20, Before: 64, After: 64}
	for _, f := range []Filtering{p.Filtering([]Axis{round}, false), p.Filtering([]Axis{round}, true), p.Filtering([]Axis{short}, true)} {
		list = append(list, f.Convolve().Passes[0].Kernel())
	}
	return list
}
