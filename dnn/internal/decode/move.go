package decode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Append checks and enqueues dnn.AppendKV.
func Append(s *driver.Stream, c Cache, k, v view.Tensor) error {
	return c.move(s, view.Out, view.In, k, v)
}

// Gather checks and enqueues dnn.GatherKV.
func Gather(s *driver.Stream, k, v view.Tensor, c Cache) error {
	return c.move(s, view.In, view.Out, k, v)
}

func (c *Cache) move(s *driver.Stream, cached, loose view.Role, k, v view.Tensor) error {
	err := view.Check(s,
		view.Operand{Name: "k", Tensor: &k, Role: loose}, view.Operand{Name: "v", Tensor: &v, Role: loose},
		view.Operand{Name: "Keys", Tensor: &c.Keys, Role: cached}, view.Operand{Name: "Values", Tensor: &c.Values, Role: cached},
		view.Operand{Name: "Table", Tensor: &c.Table, Role: view.Optional}, view.Operand{Name: "Lengths", Tensor: &c.Lengths, Role: view.Optional})
	if err != nil {
		return err
	}
	err = cmp.Or(c.checkShapes("k", k), k.Shaped("k", k.Shape[0], c.Keys.Shape[1], k.Shape[2], k.Shape[3]), v.Shaped("v", k.Dims()...))
	if err != nil || k.Len() == 0 {
		return err
	}
	m := mover{typ: k.Data.Type, vector: 1, appends: cached == view.Out}
	if n := 16 / m.typ.Size(); vectors(n, k, v, c.Keys, c.Values) {
		m.vector = n
	}
	call := kernel.NewCall()
	c.passPaging(call)
	call.AddInts(k.Len(), k.Shape[1], k.Shape[2], k.Shape[3])
	passStrided(call, k, v, c.Keys, c.Values)
	return call.Run(s, kernel.Of(m), kit.Grid(s, kit.CeilDiv(k.Len()/m.vector, threads)))
}

// mover copies the last tokens of each sequence.
type mover struct {
	typ     view.Type
	vector  int
	appends bool
}

func (m mover) Name() string {
	if m.appends {
		return fmt.Sprintf("kv_append_%v_v%d", m.typ, m.vector)
	}
	return fmt.Sprintf("kv_gather_%v_v%d", m.typ, m.vector)
}

func (m mover) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	p, count, shape := declarePaging(k), kernel.Int(k), kernel.Ints(k, 3)
	pair := func(written bool) []strided {
		declare := kernel.In
		if written {
			declare = kernel.InOut
		}
		return []strided{declareStrided(k, declare(k, m.typ)), declareStrided(k, declare(k, m.typ))}
	}
	loose, cached := pair(!m.appends), pair(m.appends)
	k.EndPrologue()

	for n := range k.GridStride(count.DivC(m.vector)) {
		index := kernel.Unravel(n.MulC(m.vector), shape...)
		seq, position := index[0], p.length(index[0]).Sub(shape[1]).Add(index[2])
		page := p.page(seq, position, position.GeC(0).And(position.Lt(p.capacity)))
		k.If(p.exists(page), func() {
			dst, to, src, from := cached, []ptx.Int{page, index[1], p.slot(position), index[3]}, loose, index
			if !m.appends {
				dst, to, src, from = src, from, dst, to
			}
			key, value := src[0].Load(src[0].offset(from...), m.vector), src[1].Load(src[1].offset(from...), m.vector)
			dst[0].Store(dst[0].offset(to...), key...)
			dst[1].Store(dst[1].offset(to...), value...)
		}).Else(func() {
			if !m.appends {
				for _, x := range loose {
					x.Store(x.offset(index...), slices.Repeat([]kernel.Float{ptx.Const[float32](k, 0)}, m.vector)...)
				}
			}
		})
	}
}
