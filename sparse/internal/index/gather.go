package index

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// Gather sets each dst[i] to src[from[i]], or to zero where from[i] is negative.
// The elements are values or indices.
func Gather(s *driver.Stream, dst, src, from array.Array) error {
	return move(s, kernel.Of(gatherer{from.Type, dst.Type.Size() / 4}), dst, src, from)
}

// move launches a kernel that copies elements as words, one for each position.
func move(s *driver.Stream, k *ptx.Kernel, dst, src, positions array.Array) error {
	call := kernel.With(positions)
	for _, x := range [...]array.Array{dst, src} {
		words, err := memory.Reinterpret[uint32](x.Bytes)
		if err != nil {
			return err
		}
		launch.AddBuffer(call.Args, words)
	}
	return call.Run(s, k, kit.For(positions.Len()))
}

type gatherer struct {
	index array.Type
	words int // in an element
}

func (g gatherer) Name() string { return fmt.Sprintf("gather%d_%s", 4*g.words, g.index) }

func (g gatherer) Define(k *ptx.Builder) {
	from, dst, src := kernel.In(k, g.index), ptx.Param[ptx.Out[uint32]](k), ptx.Param[ptx.In[uint32]](k)
	zeros := make([]ptx.Val[uint32], g.words)
	for i := range zeros {
		zeros[i] = ptx.Const[uint32](k, 0)
	}
	for i := range k.GridStride(from.Len) {
		j, to := from.At(i), i.MulC(g.words)
		k.If(j.GeC(0), func() { dst.Store(to, src.Load(j.MulC(g.words), g.words)...) }).Else(func() { dst.Store(to, zeros...) })
	}
}
