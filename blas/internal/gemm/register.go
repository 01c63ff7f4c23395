package gemm

import (
	"context"
	"fmt"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(representatives)
	autotune.Register(problems)
}

// sample returns a configuration's usual variant, for A and B of one type. Transposes is as in "nt".
func sample(c Config, t, out view.Type, transposes string) variant {
	c.Band = 0
	v := variant{Config: c, form: form{t, t, out, transposes[0] == 't', transposes[1] == 't'}}
	v.byTMA, v.promote = c.Family == Hopper, c.Family == Hopper && isFloat8(t)
	v.alignedA = familyOf(c).traits().wantsAlignment
	v.alignedB = v.alignedA
	return v
}

func (v variant) with(change func(*variant)) variant {
	change(&v)
	return v
}

// representatives has each family's largest tile, which is the likeliest to
// spill, with each kind of type and output, and a few of the others.
func representatives() []*ptx.Kernel {
	const half, brain, single = view.Float16, view.BFloat16, view.Float32
	wide, square := hopperConfigs[0], ampereConfigs[1]
	list := []*ptx.Kernel{
		clearKernel, groupsKernel, randomKernel(brain), compareKernel(brain, single),
		copier{from: brain, to: brain}.kernel(), copier{from: view.Int8, to: view.Int8, transposes: true}.kernel(),
		complexStep{asBlocks, single}.kernel(), adder{variant{form: form{A: brain, B: brain, C: brain}}, 16}.kernel(),
	}
	for _, v := range []variant{
		sample(wide, brain, brain, "nt"),
		sample(wide, brain, brain, "nn").with(func(v *variant) { v.split = true }),
		sample(wide, half, half, "tn").with(func(v *variant) { v.batched = true }),
		sample(wide, brain, brain, "nt").with(func(v *variant) { v.byTMA, v.batched, v.grouped = false, true, true }),
		sample(wide, brain, brain, "nt").with(func(v *variant) { v.fused = fused{bias: lineKind{brain, true}, activation: GELU} }),
		sample(wide, brain, brain, "nt").with(func(v *variant) { v.update = true }),
		sample(wide, brain, brain, "nt").with(func(v *variant) { v.batched, v.update = true, true }),
		sample(wide, brain, brain, "nt").with(func(v *variant) { v.fused = fused{bias: lineKind{brain, true}, residual: brain, paired: true} }),
		sample(wide, view.E4M3, brain, "nt"),
		sample(wide, single, single, "nt"),
		sample(wide, view.Int8, view.Int32, "nt"),
		sample(Config{Hopper, 128, 176, 64, 5, 2, 8, Across | Turns}, brain, brain, "nt").with(func(v *variant) {
			v.fused = fused{bias: lineKind{brain, true}, activation: GELU}
		}),
		sample(Config{Hopper, 64, 64, 64, 8, 1, 16, 0}, brain, single, "tt"),
		sample(square, brain, brain, "nt"),
		sample(square, half, single, "tn").with(func(v *variant) { v.update = true }),
		sample(ampereConfigs[2], view.Int8, view.Int32, "nt"),
		sample(doubleTMAConfigs[1], view.Float64, view.Float64, "nn").with(func(v *variant) { v.update = true }),
		sample(doubleConfigs[1], view.Float64, view.Float64, "nt").with(func(v *variant) { v.update = true }),
		sample(singleConfigs[1], single, single, "nt"),
		sample(tinyConfigs[1], single, single, "nn").with(func(v *variant) { v.batched = true }),
		sample(portableConfigs[0], single, single, "nn"),
		sample(portableConfigs[1], view.Float64, view.Float64, "nt").with(func(v *variant) { v.update, v.part = true, true }),
	} {
		list = append(list, v.kernel())
	}
	return list
}

// problems are square products of each type, with B stored either way.
func problems(gpu *driver.Context) []autotune.Problem {
	device, sizes := gpu.Device(), []int{1024, 2048, 4096, 8192}
	if device.Software {
		sizes = []int{64}
	}
	var list []autotune.Problem
	for i, n := range sizes {
		for _, transB := range []bool{false, true} {
			list = append(list, square(view.BFloat16, n, transB), square(view.Float16, n, transB))
			if i < 2 { // beyond that, the largest tile always wins
				list = append(list, square(view.Float32, n, transB))
			}
		}
	}
	return list
}

func square(t view.Type, n int, transB bool) autotune.Problem {
	name := fmt.Sprintf("gemm/%s/nn%d", t, n)
	if transB {
		name = fmt.Sprintf("gemm/%s/%dx%[2]dx%[2]d", t, n)
	}
	return autotune.Problem{Name: name, Tune: func(ctx context.Context, s *driver.Stream, opts ...autotune.Option) (*autotune.Report, error) {
		data, err := view.Scratch(s, t, n*n) // only its shape is used
		if err != nil {
			return nil, err
		}
		defer data.Close()
		m := view.Dense(data, n, n)
		p := Product{A: m, B: m, C: m}
		p.B.ColMajor = transB
		return p.Tune(ctx, s, opts...)
	}}
}
