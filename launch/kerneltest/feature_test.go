package kerneltest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Each kernel either runs, or is refused by the name of what the device lacks.
func TestAMissingFeatureIsNamed(t *testing.T) {
	type word = ptx.Val[int32]
	for feature, use := range map[ptx.Feature]func(k *ptx.Builder, x word) word{
		ptx.FeatureFloat64:   func(_ *ptx.Builder, x word) word { return ptx.Convert[int32](ptx.Convert[float64](x).MulC(1.25)) },
		ptx.FeatureInt64:     func(_ *ptx.Builder, x word) word { return ptx.Convert[int32](ptx.Convert[int64](x).ShlC(40).ShrC(40)) },
		ptx.FeatureSubgroups: func(_ *ptx.Builder, x word) word { return ptx.SubgroupMax(x) },
		ptx.FeatureAtomics64: func(k *ptx.Builder, x word) word {
			cells, i := ptx.NewShared[int64](k, 64), k.ThreadIdx().X
			cells.Set(i, ptx.Convert[int64](x))
			return ptx.Convert[int32](cells.AtomicAdd(i, ptx.Const[int64](k, 1)))
		},
		ptx.FeatureOrdering: func(k *ptx.Builder, x word) word {
			k.Fence()
			return x
		},
		ptx.FeatureNamedBarriers: func(k *ptx.Builder, x word) word {
			k.NewNamedBarriers(1, 64).Sync(k.Int(0))
			return x
		},
		ptx.FeatureInlinePTX: func(k *ptx.Builder, x word) word {
			copied := ptx.NewVar(x.MulC(0))
			k.InlinePTX("mov.b32 $0, $1;", copied, x)
			return copied.Get()
		},
		ptx.FeatureClusters: func(k *ptx.Builder, x word) word {
			k.SetCluster(1)
			return x.Add(ptx.Convert[int32](k.ClusterRank()))
		},
	} {
		kernel := ptx.Define("needy", func(k *ptx.Builder, x word, out ptx.Out[int32]) {
			k.SetBlock(64)
			out.Set(k.ThreadIdx().X, use(k, x))
		})
		bothCaps(t, feature.String(), func(d device) {
			gpu, got := d.stream.Context().Device(), inOut(d, make([]int32, 64))
			err, want := launch.Run(d.stream, kernel, launch.Grid(1), 3, got), int32(3)
			if gpu.Features.Has(feature) {
				require.NoError(d, err)
			} else {
				want = 0
				require.ErrorIs(d, err, driver.ErrUnsupported)
				assert.ErrorContains(d, err, feature.String())
				assert.ErrorContains(d, err, gpu.Name)
			}
			expect(d, got, func(int) int32 { return want })
		})
	}
}
