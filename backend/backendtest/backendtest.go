// Package backendtest is the conformance suite of [backend.Backend].
//
//	func TestConformance(t *testing.T) {
//		backendtest.Run(t, mine.Open, backendtest.Config{})
//	}
//
// It compares every operation, in each type that the device has, with plain loops
// in float64. Outputs start as poison, every operand lies between guards, and inputs
// must not change. It also tries bad arguments, use after Free and Close, and many
// goroutines at once. The data are the same on every run.
package backendtest

import (
	"slices"
	"testing"

	"github.com/oxicuda-go/oxicuda/backend"
)

// Config is the settings of [Run].
type Config struct {
	_ struct{}

	// Small is for a device that computes or compiles slowly. It leaves out the large
	// sizes, and gives each 16-bit type only a sample of the cases.
	Small bool
}

// Run tests an implementation, in parallel subtests of t. It calls open twice, and
// closes the two Backends, which must be independent.
func Run(t *testing.T, open func() (backend.Backend, error), config Config) {
	b, other := opened(t, open), opened(t, open)
	info := b.Info()
	if info.Name == "" || !slices.Contains(info.Types, backend.Float32) {
		t.Fatalf("Info is %+v; it needs a name, and Float32 among its types", info)
	}
	t.Logf("%s: %s", info.Name, info.Model)

	group := func(name string, test func(r *rig)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, b, backend.Float32, config))
		})
	}
	group("Refusals", testRefusals)
	group("Concurrency", testConcurrency)
	group("Lifetimes", func(r *rig) { testLifetimes(r, other) })
	for _, c := range []struct {
		name string
		test func(r *rig)
	}{
		{"Transfer", testTransfer}, {"Copy", testCopy}, {"Gemm", testGemm}, {"Conv2D", testConv2D},
		{"Attention", testAttention}, {"Reduce", testReduce}, {"Unary", testUnary}, {"Binary", testBinary},
	} {
		group(c.name, func(r *rig) {
			for _, typ := range types {
				r.t.Run(typ.String(), func(t *testing.T) {
					if !slices.Contains(info.Types, typ) {
						t.Skipf("%s lacks %v", info.Name, typ)
					}
					t.Parallel()
					c.test(newRig(t, b, typ, config))
				})
			}
		})
	}
}

func opened(t *testing.T, open func() (backend.Backend, error)) backend.Backend {
	t.Helper()
	b, err := open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}
