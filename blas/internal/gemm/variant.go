package gemm

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// form is a product's element types and transpositions.
type form struct {
	A, B, C        view.Type
	TransA, TransB bool
}

func (p Product) form() form {
	return form{p.A.Data.Type, p.B.Data.Type, p.C.Data.Type, p.A.ColMajor, p.B.ColMajor}
}

// sum returns the type that the product is summed in.
func (f form) sum() view.Type {
	switch {
	case f.A == view.Float64 || f.B == view.Float64 || f.C == view.Float64:
		return view.Float64
	case f.A == view.Int8 && f.B == view.Int8:
		return view.Int32
	}
	return view.Float32
}

// work returns the type that each sum is then scaled and finished in.
func (f form) work() view.Type {
	if f.sum() == view.Int32 && f.C != view.Int32 {
		return view.Float32
	}
	return f.sum()
}

// Work returns the type of the product's scalars, and of its fused operations.
func (p Product) Work() view.Type { return p.form().work() }

// sumIn returns the sum that an [accumulator] holds as x.
func (f form) sumIn(x ptx.Val[float32]) value {
	if f.sum() == view.Int32 {
		return valueOf(ptx.Bitcast[int32](x))
	}
	return valueOf(x)
}

// bits is the reverse of [form.sumIn].
func (x value) bits() ptx.Val[float32] {
	if x.typ == view.Int32 {
		return ptx.Bitcast[float32](x.whole)
	}
	return x.single
}

func (f form) String() string {
	letter := map[bool]string{false: "n", true: "t"}
	types := f.A
	if f.B != f.A {
		types += "_" + f.B
	}
	if f.C != f.A || f.B != f.A {
		types += "_" + f.C
	}
	return string(types) + "_" + letter[f.TransA] + letter[f.TransB]
}

// variant is everything that is compiled into a product's kernel.
type variant struct {
	Config
	form  form
	fused fused

	update                 bool // it adds a multiple of what C held
	batched, grouped, part bool // see [frame]; groups and layers are batches too

	// Every line of every item starts on a 16-byte boundary. Only a family that
	// [traits.wantsAlignment] gets these.
	alignedA, alignedB bool

	byTMA   bool   // the Hopper kernel writes C with TMA, and not with its threads
	split   bool   // it shares its last round
	promote bool   // it moves each step's sums out of the tensor cores
	engine  engine // of the cooperative kernel
}

func (p Product) variant(gpu *driver.Context, c Config) variant {
	c.Band = 0 // an argument, so it needs no kernel of its own
	v := variant{Config: c, form: p.form(), fused: p.fused(), update: p.Beta != 0, batched: p.batched(), grouped: p.grouped(), part: p.Part != 0}
	if familyOf(c).traits().wantsAlignment {
		v.alignedA, v.alignedB = aligned(p.A, p.Batch.A), aligned(p.B, p.Batch.B)
	}
	switch c.Family {
	case Hopper:
		size := v.form.C.Size()
		v.byTMA = !v.grouped && size > 1 && aligned(p.C, p.Batch.C) && p.C.PaddedLength() == p.C.Cols
		v.promote = isFloat8(v.form.A) && !p.FastSum
	case Cooperative:
		v.engine = engineFor(gpu, v.form.A)
	default:
	}
	return v
}

func aligned(m view.Matrix, step int) bool {
	return m.Aligned() && step*m.Data.Type.Size()%view.Alignment == 0
}

func (v variant) name() string {
	var name strings.Builder
	fmt.Fprintf(&name, "gemm_%s_%v_%dx%d", v.Family, v.form, v.TileM, v.TileN)
	if v.Stages > 0 {
		fmt.Fprintf(&name, "x%d_s%d", v.TileK, v.Stages)
	}
	add := func(on bool, word string) {
		if on {
			name.WriteString("_" + word)
		}
	}
	add(v.Cluster > 1, fmt.Sprint("c", v.Cluster))
	add(v.across(), "across")
	add(v.turns(), "turns")
	add(v.split, "split")
	add(v.batched && !v.grouped, "batched")
	add(v.grouped, "grouped")
	add(v.part, "triangle")
	add(v.alignedA && v.alignedB, "aligned")
	add(v.promote, "promoted")
	add(v.fused != fused{}, "fused")
	add(v.fused.residual != "", "residual")
	add(v.update, "beta")
	add(v.byTMA, "tma")
	if v.fused.user != nil {
		add(true, v.fused.user.Name)
	}
	return name.String()
}

var products kernel.Cache[variant]

func (v variant) kernel() *ptx.Kernel {
	return products.Get(v, func(v variant) *ptx.Kernel {
		return ptx.Define(v.name(), func(k *ptx.Builder) { familyOf(v.Config).define(k, v) })
	})
}
