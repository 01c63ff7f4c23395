package ptx_test

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// show prints the opcodes in a kernel's text that start with any of the prefixes.
func show(kernel *ptx.Kernel, prefixes ...string) {
	text, err := kernel.PTX("sm_80")
	if err != nil {
		fmt.Println(err)
	}
	for word := range strings.FieldsSeq(text) {
		for _, prefix := range prefixes {
			if strings.HasPrefix(word, prefix) {
				fmt.Println(word)
			}
		}
	}
}

func ExampleDefine() {
	saxpy := ptx.Define("saxpy", func(k *ptx.Builder, a ptx.Val[float32], x ptx.In[float32], y ptx.InOut[float32]) {
		for i := range k.GridStride(y.Len()) {
			y.Set(i, ptx.FMA(a, x.At(i), y.At(i)))
		}
	})
	show(saxpy, "ld.global", "fma", "st.global")
	// Output:
	// ld.global.f32
	// ld.global.f32
	// fma.rn.f32
	// st.global.f32
}

// Go's own loops and generics run while the kernel is built.
func ExampleDefine_specialised() {
	show(ptx.Define("cubic", polynomial[float64](4, 3, 2, 1)), "fma")
	// Output:
	// fma.rn.f64
	// fma.rn.f64
	// fma.rn.f64
}

func polynomial[T dtype.Float](coefficients ...T) func(*ptx.Builder, ptx.InOut[T]) {
	return func(k *ptx.Builder, x ptx.InOut[T]) {
		for i := range k.GridStride(x.Len()) { // on the device
			at, y := x.At(i), ptx.Const(k, coefficients[0])
			for _, c := range coefficients[1:] { // unrolled
				y = ptx.FMA(y, at, ptx.Const(k, c))
			}
			x.Set(i, y)
		}
	}
}

func ExampleVar() {
	sum := ptx.Define("sum", func(k *ptx.Builder, x ptx.In[int32], total ptx.InOut[int32]) {
		mine := ptx.NewVar(ptx.Const[int32](k, 0))
		for i := range k.GridStride(x.Len()) {
			mine.Set(mine.Get().Add(x.At(i)))
		}
		ours := ptx.SubgroupSum(mine.Get())
		k.If(k.Lane().EqC(0), func() { total.AtomicAdd(k.Int(0), ours) })
	})
	fmt.Println(sum.Needs())
	// Output: subgroups <nil>
}

func ExampleNewShared() {
	reverse := ptx.Define("reverse", func(k *ptx.Builder, x ptx.InOut[float32]) {
		k.SetBlock(256)
		staged, i := ptx.NewShared[float32](k, 1024), k.ThreadIdx().X.MulC(4)
		staged.Store(i, x.Load(i, 4)...)
		k.Barrier()
		for j := range k.Stride(k.ThreadIdx().X, k.Int(1024), k.Int(256)) {
			x.Set(j, staged.At(k.Int(1023).Sub(j)))
		}
	})
	show(reverse, "ld.global", "st.shared", "bar.")
	// Output:
	// ld.global.v4.f32
	// st.shared.v4.f32
	// bar.sync
}

func ExampleBuilder_InlinePTX() {
	swap := ptx.Define("swap bytes", func(k *ptx.Builder, x ptx.InOut[uint32]) {
		for i := range k.GridStride(x.Len()) {
			swapped := ptx.NewVar(ptx.Const[uint32](k, 0))
			k.InlinePTX("prmt.b32 $0, $1, 0, 0x0123;", swapped, x.At(i))
			x.Set(i, swapped.Get())
		}
	})
	fmt.Println(swap.Needs())
	// Output: inline-ptx <nil>
}

// Needs reports a kernel's first mistake, with its file and line.
func ExampleKernel_Needs() {
	_, err := ptx.Define("running total", func(k *ptx.Builder, x ptx.InOut[float32]) {
		total := ptx.Const[float32](k, 0)
		for i := range k.Range(x.Len()) {
			total = total.Add(x.At(i)) // wrong: total must be a Var
			x.Set(i, total)
		}
	}).Needs()
	parts := strings.Split(err.Error(), ": ")
	fmt.Println(parts[len(parts)-1])
	// Output: a Go variable carries something from one iteration of a device loop to the next; keep it in a Var
}
