package backendtest

import (
	"bytes"
	"fmt"
	"slices"
)

func testTransfer(r *rig) {
	for _, shape := range [][]int{{}, {0}, {3, 0, 2}, {1}, {7, 143}, {1, 2, 1, 2, 1, 3}} {
		r.run(fmt.Sprint("zeros", shape), sampled, func(r *rig) {
			for range 2 { // the second may get the first's memory
				t, err := r.Alloc(r.typ, shape...)
				r.ok(err)
				if t.Type() != r.typ || !slices.Equal(t.Shape(), shape) {
					r.t.Fatalf("Alloc gave %v", t)
				}
				data := r.bytes(t)
				if !bytes.Equal(data, make([]byte, len(data))) {
					r.t.Error("a new tensor is not zeros")
				}
				r.ok(r.Upload(t, bytes.Repeat([]byte{0xa5}, len(data))))
				r.ok(r.Free(t))
			}
		})
	}
	for n, s := range map[int]scope{1001: sampled, 300_001: large} {
		r.run(fmt.Sprint("bits", n), s, func(r *rig) {
			r.guard = 1
			x, y, data := r.output(n), r.output(n), make([]byte, n*r.typ.Size())
			for i := range data {
				data[i] = byte(r.random.Uint32())
			}
			lent := slices.Clone(data)
			r.ok(r.Upload(x.Tensor, lent))
			clear(lent)
			r.ok(r.Copy(y.Tensor, x.Tensor))
			if !bytes.Equal(r.bytes(y.Tensor), data) {
				r.t.Error("bits changed on their way through Upload, Copy and Download")
			}
		})
	}
}

func testCopy(r *rig) {
	for _, to := range r.Info().Types {
		if _, known := formats[to]; !known {
			continue
		}
		r.run("to "+to.String(), sampled, func(r *rig) {
			// The first four lie half way between neighbours of a 16-bit type.
			ties := []float64{1 + 0x1p-11, 1 + 3*0x1p-11, 1 + 0x1p-8, 1 + 3*0x1p-8}
			x, y := r.inputOf(append(ties, r.uniform(1, 100, 297)...), 301), r.as(to).output(301)
			r.ok(r.Copy(y.Tensor, x.Tensor))
			if !bytes.Equal(r.bytes(y.Tensor), encode(to, x.values)) {
				r.t.Error("the elements are not rounded to nearest even")
			}
		})
	}
	for _, c := range []struct {
		scope
		shape, order []int
	}{
		{usual, []int{33, 70}, []int{1, 0}},
		{usual, []int{2, 5, 3, 8}, []int{0, 2, 1, 3}},
		{usual, []int{3, 0}, []int{1, 0}},
		{large, []int{2, 3, 2, 4, 5, 3}, []int{4, 0, 5, 2, 1, 3}},
	} {
		r.run(fmt.Sprint(c.shape, c.order), c.scope, func(r *rig) {
			shape, from := make([]int, len(c.order)), make([]int, len(c.order))
			for d, source := range c.order {
				shape[d] = c.shape[source]
			}
			x, y := r.input(c.shape...), r.output(shape...)
			r.ok(r.Copy(y.Tensor, x.Tensor, c.order...))
			r.check(y, func(index []int) (float64, float64) {
				for d, source := range c.order {
					from[source] = index[d]
				}
				return x.at(from...), 0
			})
		})
	}
}
