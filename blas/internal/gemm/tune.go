package gemm

import (
	"context"
	"fmt"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

// tuning holds the measured choices. Raise its version when a kernel changes
// enough to change which is fastest.
var tuning = autotune.NewOp[key, Config]("blas.Gemm", 1)

// key is the set of problems that share a tuned choice.
type key struct {
	Form      form
	M, N, K   int
	Unaligned bool
	// Kernels counts the times that the form has gained faster ones. A choice made
	// without them stays in the store, and is not used.
	Kernels int `json:",omitzero"`
}

func (p problem) key() key {
	k := key{Form: p.form, M: autotune.Bucket(p.m), N: autotune.Bucket(p.n), K: autotune.Bucket(p.k), Unaligned: !p.a.aligned || !p.b.aligned}
	if p.A != p.B || p.A.Size() != 2 || p.C.Size() == 1 {
		k.Kernels = 1
	}
	return k
}

// String describes the key in tuning reports.
func (k key) String() string {
	text := fmt.Sprintf("%v up to %d×%d×%d", k.Form, k.M, k.N, k.K)
	if k.Unaligned {
		text += ", unaligned"
	}
	return text
}

// tuned returns any stored choice, if the problem is of the kind that tuning measures.
func (p problem) tuned(gpu *driver.Context) (config Config) {
	if p.items == 1 && !p.grouped && !p.part && !p.tf32 && !p.fastSum {
		config, _ = tuning.Lookup(gpu, p.key())
	}
	return config
}

// Tune stores the fastest configuration for real products like p. It uses p's
// shapes and alignments, with data of its own, and holds each candidate to the
// result of the smallest portable tile.
func (p Product) Tune(ctx context.Context, s *driver.Stream, opts ...autotune.Option) (*autotune.Report, error) {
	if p.C.Empty() || p.A.Empty() {
		return nil, view.Invalid("an empty product has nothing to tune")
	}
	p = Product{A: p.A, B: p.B, C: p.C, Alpha: 1}.normal()
	var err error
	if p.A.Data, err = random(s, p.A.Data, 1); err != nil {
		return nil, err
	}
	defer p.A.Data.Close()
	if p.B.Data, err = random(s, p.B.Data, 2); err != nil {
		return nil, err
	}
	defer p.B.Data.Close()
	want, err := view.Scratch(s, p.form().sum(), p.C.Rows*p.C.Cols)
	if err != nil {
		return nil, err
	}
	defer want.Close()
	reference := Product{A: p.A, B: p.B, C: view.Dense(want, p.C.Rows, p.C.Cols), Alpha: 1}
	if err = reference.RunSplit(s, portableConfigs[len(portableConfigs)-1], Split{}); err != nil {
		return nil, err
	}

	setup := func(box *autotune.Sandbox) (autotune.Trial[Config], error) {
		c, err := like(p.C.Data, func(n int) (memory.Buffer[byte], error) { return autotune.Output[byte](box, n) })
		p.C.Data = c
		return autotune.Trial[Config]{
			Run:   func(config Config) error { return p.RunWith(s, config) },
			Check: func() error { return compare(s, p.C, want, p.drift()) },
		}, err
	}
	candidates := p.Candidates(s.Context())
	if s.Context().Device().Software { // its timings say little, and each takes long
		candidates = candidates[:min(len(candidates), 8)]
	}
	return tuning.Tune(ctx, s, p.problem(s.Context()).key(), candidates, setup, opts...)
}
