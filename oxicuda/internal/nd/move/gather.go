package move

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Gather enqueues out = the selected elements of x. Out has x's type and the selection's shape.
func Gather(s *driver.Stream, out, x nd.Array, sel Selection) error {
	if err := nd.CheckOutput(s, "a gather", out, x); err != nil {
		return err
	}
	var own nd.Temporaries
	defer own.Close()
	r, err := sel.route(s, &own, "a gather", out, out, x)
	if err != nil || out.Len() == 0 {
		return err
	} else if x.Len() == 0 {
		return each.Fill(s, out, 0)
	}
	return r.carry(s, carrier{}, out, x)
}

// carry enqueues the copy from one end of a route to the other.
func (r route) carry(s *driver.Stream, v carrier, to, from nd.Array) error {
	u, dims := widen(to, from, inOrder(r.dims, dense), r.jumps)
	if err := kernel.CheckWalk(dims); err != nil {
		return err
	}
	c := kernel.NewCall()
	each.Pass(c, to.As(u.of))
	each.Pass(c, from.As(u.of))
	v.unit, v.rank, v.indices = u, len(dims), r.pass(c, dims)
	return c.Run(s, v, grid(s, kernel.Steps(dims)))
}

// carrier is the kernel that moves a unit for each step of a route.
type carrier struct {
	unit
	rank    int
	indices indexTypes
	back    bool // to the sparse end, where no two steps may meet
}

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{kernel.Of(carrier{unit{nd.Uint32, 4}, 2, indexTypes{nd.Int32}, false})}
	})
}

func (v carrier) Name() string {
	verb := "gather"
	if v.back {
		verb = "place"
	}
	return fmt.Sprintf("%s_%dd_%vx%d", verb, v.rank, v.of, v.vector)
}

func (v carrier) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	to, from := each.Output(k, v.of), each.Input(k, v.of)
	steps, locate := v.indices.declare(k, v.rank)
	k.EndPrologue()
	for n := range k.GridStride(steps) {
		ends, valid := locate(n)
		if v.back {
			k.If(valid, func() { to.Store(ends[sparse], from.Load(ends[dense], v.vector)...) })
			continue
		}
		values := from.Load(ends[sparse], v.vector)
		for i, x := range values {
			values[i] = each.Select(valid, x, each.Integer(k, v.of, 0))
		}
		to.Store(ends[dense], values...)
	}
}
