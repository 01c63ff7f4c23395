//go:build !libraries_only

package soak_test

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

func init() {
	jobs = append(jobs, job{"tensor", gradient}, job{"onnx", inference})
}

// gradient has forks of one engine differentiate x·w with respect to x, which gives g·wᵀ for an incoming g.
func gradient(r *rig) func(*trial) {
	m, n := r.size(2, 64), r.size(4, 128)
	weights, transposed := randoms[float32](10, n*n)
	_, incoming := randoms[float32](11, m*n)
	want := multiply(incoming, transposed, n)
	engine := tensor.NewEngine(r.gpu.Stream())
	r.keep(engine, nil)
	w := tensor.From(engine, weights, n, n).Keep()
	return func(t *trial) {
		e := engine.Fork(t.s)
		t.own(e, nil)
		if t.fate == starved {
			bytes, kind := t.impossible()
			t.refusal(e.Scope(func() error {
				return tensor.Ones(e, tensor.Float32, 1).Expand((bytes + 3) / 4).Contiguous().Err()
			}), kind)
		}
		var got []float32
		t.must(e.Scope(func() error {
			x := tensor.Zeros(e, tensor.Float32, m, n).RequireGrad()
			g := tensor.From(e, scaled[float32](t, incoming), m, n)
			err := x.Linear(w, nil).BackwardWith(tensor.BackwardConfig{Gradient: g})
			if err == nil {
				t.wait()
				got, err = tensor.ToHost[float32](x.Grad())
			}
			return err
		}))
		check(t, got, want, gputest.Tolerance{Abs: 1e-6 * float64(n)})
	}
}

// inference shares a model, which adds a bias to rows and takes their softmax, among more shapes than it keeps plans for.
func inference(r *rig) func(*trial) {
	model, err := onnx.Load(r.gpu, "../../onnx/testdata/example.onnx", onnx.MaxPlans(3))
	r.keep(model, err)
	return func(t *trial) {
		rows := t.upTo(8)
		scores, want := randoms[float32](t.random.Uint64(), 3*rows)
		for row := range slices.Chunk(want, 3) {
			row[0], row[1] = row[0]+2, row[1]+1
			softmax(row)
		}
		outputs, err := model.Run(t.ctx, map[string]onnx.Value{"scores": onnx.Tensor(scores, rows, 3)})
		t.must(err)
		got, err := onnx.Elements[float32](outputs["chances"])
		t.must(err)
		t.must(gputest.Compare(got, want, gputest.Tolerance{Abs: 1e-5}))
	}
}
