package spirv

import (
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/ir/pass"
)

// KernelTarget says what a Level Zero device was opened with. Every target takes
// SPIR-V 1.2, and has integers of all widths. Each comment names the flag to look at.
type KernelTarget struct {
	// SubgroupSize is one of the device's subGroupSizes, or zero to do without
	// subgroups. A kernel that uses them requires this size.
	SubgroupSize int
	// XMX says that the device has matrix engines. They work only at its least
	// subgroup size, which SubgroupSize must then be: 8 on Arc A, 16 on Max and later.
	XMX bool

	Float16, Float64 bool // ZE_DEVICE_MODULE_FLAG_FP16 and FP64
	Atomics64        bool // ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS
	// AtomicAdd32 and AtomicAdd64 are ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD with
	// LOCAL_ADD. Without them, floats are added in a loop of swaps.
	AtomicAdd32, AtomicAdd64 bool
	// IEEE says that fp32flags has DENORM, FMA and ROUNDED_DIVIDE_SQRT.
	IEEE bool
}

// Features returns all that kernels may use on the target.
func (t *KernelTarget) Features() ir.Feature {
	return ir.FeatInt64 | ir.FeatOrdering | ir.FeatNonFinite | those(map[ir.Feature]bool{
		ir.FeatFloat64:     t.Float64,
		ir.FeatAtomics64:   t.Atomics64,
		ir.FeatSubgroups:   t.SubgroupSize > 0,
		ir.FeatCooperative: len(t.Matrices()) > 0,
		ir.FeatIEEE:        t.IEEE,
	})
}

// Matrices lists the products that the target's matrix engines compute.
func (t *KernelTarget) Matrices() []ir.MatrixShape {
	if !t.XMX || t.SubgroupSize != 8 && t.SubgroupSize != 16 {
		return nil
	}
	return []ir.MatrixShape{
		{M: xmxRows, N: t.SubgroupSize, K: xmxDepth, Factor: ir.F16, Sum: ir.F32},
		{M: xmxRows, N: t.SubgroupSize, K: xmxDepth, Factor: ir.BF16, Sum: ir.F32},
	}
}

// Kernel is a module of the Kernel flavour, and what it takes to launch it. It
// serves every launch: the grid is the number of groups, and nothing is specialized.
type Kernel struct {
	Code []uint32
	// Entry is the name of the entry point: letters, digits and underscores.
	Entry string
	// Flags are the build flags that the module must be created with.
	Flags string
	// Args has the entry point's parameters, in order. Those that the kernel
	// does not read are left out.
	Args []Arg

	subgroups bool
}

// Group returns the size of the work-group that runs a block. A kernel that uses
// subgroups has all its threads in one row.
func (k *Kernel) Group(block [3]int) [3]int { return workgroup(block, k.subgroups) }

// Arg is one parameter of an entry point.
type Arg struct {
	from kernarg.Source
	size int
}

// Local reports whether the argument is local memory, which has a size and no value.
func (a Arg) Local() bool { return a.from.Part == kernarg.Local }

// Of returns what a launch passes: the first size bytes of value, lowest first.
// A buffer is a pointer to its first element, which address gives, and is null if
// the buffer is empty. It allocates nothing.
func (a Arg) Of(l *hal.Launch, address func(hal.Span) uint64) (value uint64, size int) {
	if a.Local() { // a size of zero is an error
		return 0, max(l.Shared, ir.MaxVectorBytes)
	}
	d := kernarg.Dispatch{Launch: l, Address: address}
	return d.Value(a.from), a.size
}

// WriteKernel is [Write] for the Kernel flavour.
func WriteKernel(k *ir.Kernel, v ir.Variant, t *KernelTarget) (*Kernel, error) {
	if err := admit(k, v, t.Features(), t.Matrices()); err != nil {
		return nil, err
	}
	v.Inexact = !t.IEEE
	lowered, err := pass.Lower(k, v, pass.WidenArithmetic, pass.SoftConversions(softFloats(t.Float16)...))
	if err != nil {
		return nil, err
	}
	return newOpenCL(lowered, t).module()
}

// entryName keeps enough of a kernel's name to find it in a profile. The prefix
// keeps it from being the name of a built-in function.
func entryName(name string) string {
	const longest = 80
	return "oxicuda_" + strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name[:min(len(name), longest)])
}

// buildFlags returns what Intel's compiler must be told about a lowered kernel.
func (t *KernelTarget) buildFlags(k *ir.Kernel) string {
	// Otherwise it may reach buffers through 32-bit offsets.
	flags := "-ze-opt-greater-than-4GB-buffer-required"
	if t.IEEE {
		flags += " -ze-fp32-correctly-rounded-divide-sqrt"
	}
	if t.wantsLargeRegisterFile(k) {
		flags += " -ze-opt-large-register-file"
	}
	return flags
}
