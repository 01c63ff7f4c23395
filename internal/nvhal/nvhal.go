// Package nvhal holds what the two back ends that run PTX, CUDA and the
// emulator, must agree on: which target a limit selects, what a foreign kernel's
// parameters are, and how a tensor is described to the hardware.
package nvhal

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/emu/syntax"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
)

// Target returns what to compile for on a GPU of compute capability sm/10, under
// a driver of the given version and a limit as in [hal.Adapter.Open].
func Target(limit string, sm, driver int) (nvptx.Arch, error) {
	best, ok := nvptx.ArchFor(sm, driver)
	if !ok {
		return best, &hal.Error{
			Kind:  hal.ErrUnsupported,
			Cause: fmt.Sprintf("no kernels can be built for an sm_%d GPU under CUDA %s", sm, Version(driver)),
			Cure:  "use an sm_75 (Turing) or later GPU, with a driver for CUDA 11 or later",
		}
	}
	if limit == "" {
		return best, nil
	}
	if _, err := nvptx.ParseArch(limit, nvptx.AnyDriver); err != nil {
		return best, &hal.Error{Kind: hal.ErrInvalid, Cause: err.Error()}
	}
	arch, err := nvptx.ParseArch(limit, driver)
	if err != nil || !arch.RunsOn(sm) {
		return best, &hal.Error{
			Kind:  hal.ErrUnsupported,
			Cause: fmt.Sprintf("an %s device cannot stand in for %s", best.Name, limit),
			Cure:  "name an older architecture, or none",
		}
	}
	return arch, nil
}

// Version spells a number from cuDriverGetVersion, as in "13.0".
func Version(driver int) string { return fmt.Sprintf("%d.%d", driver/1000, driver%1000/10) }

// Limit returns the hardware's description as it is when compiling for arch.
func Limit(info hal.Info, arch nvptx.Arch) hal.Info {
	info.Arch, info.Features = arch.Name, arch.Features
	info.MaxShared = min(info.MaxShared, arch.MaxShared)
	return info
}

// Print prints a kernel, reporting a failure as ErrCompile.
func Print(k *ir.Kernel, v ir.Variant, arch nvptx.Arch) (*nvptx.Program, error) {
	p, err := nvptx.Print(k, v, arch)
	if err != nil {
		return nil, &hal.Error{Kind: hal.ErrCompile, Cause: err.Error(), Detail: err}
	}
	return p, nil
}

// CheckShared refuses a launch that needs more shared memory than a block has.
// Only the back end knows how much a foreign kernel declares.
func CheckShared(static, dynamic, limit int) error {
	if static+dynamic <= limit {
		return nil
	}
	return &hal.Error{
		Kind:  hal.ErrLimit,
		Cause: fmt.Sprintf("%d static and %d dynamic bytes of shared memory exceed the %d that a block may have", static, dynamic, limit),
		Cure:  "ask for less",
	}
}

var scalarTypes = map[string]ir.Type{
	"s8": ir.I8, "s16": ir.I16, "s32": ir.I32, "s64": ir.I64,
	"u8": ir.U8, "u16": ir.U16, "u32": ir.U32, "u64": ir.U64,
	"f16": ir.F16, "bf16": ir.BF16, "f32": ir.F32, "f64": ir.F64,
}

// ForeignParams describes the parameters of a parsed kernel.
func ForeignParams(entry *syntax.Func) []hal.ForeignParam {
	params := make([]hal.ForeignParam, len(entry.Params))
	for i, p := range entry.Params {
		params[i].Size = p.Size()
		if !p.Array && p.Vector <= 1 {
			params[i].Type = scalarTypes[p.Type]
		}
	}
	return params
}

// Foreign is the part of a foreign kernel's parameter: an address if its
// argument is a buffer, and otherwise bits.
const Foreign nvptx.Part = 0xFF

// ForeignLayout binds each parameter of a foreign kernel to one argument. It
// refuses a parameter that is wider than an argument can be.
func ForeignLayout(params []hal.ForeignParam) ([]nvptx.Param, error) {
	layout := make([]nvptx.Param, len(params))
	for i, p := range params {
		if p.Size > 8 {
			return nil, &hal.Error{
				Kind:  hal.ErrUnsupported,
				Cause: fmt.Sprintf("parameter %d takes %d bytes, and an argument holds at most 8", i+1, p.Size),
				Cure:  "pass the struct in a buffer",
			}
		}
		layout[i] = nvptx.Param{Arg: i, Part: Foreign, Size: p.Size}
	}
	return layout, nil
}

// IsAddress reports whether parameter p carries the address of a's span.
func IsAddress(p nvptx.Param, a *hal.Arg) bool {
	return p.Part == nvptx.Address || p.Part == Foreign && a.Span.Memory != nil
}

// NoKernel is the error for a name that a module does not have.
func NoKernel(name string, source *syntax.Module) error {
	err := &hal.Error{Kind: hal.ErrNotFound, Cause: fmt.Sprintf("the module has no kernel %q", name)}
	if source == nil {
		return err
	}
	var names []string
	for _, f := range source.Funcs {
		if f.Entry {
			names = append(names, f.Name)
		}
	}
	if len(names) > 0 {
		err.Cure = fmt.Sprintf("it has %q", names)
	}
	return err
}

// Tensor is a tensor as the hardware wants it: innermost dimension first.
type Tensor struct {
	Rank      int
	Dims, Box [hal.MaxRank]int
	Strides   [hal.MaxRank - 1]int // in bytes, of every dimension but the innermost
}

// TensorOf describes the argument of a tensor parameter whose boxes the kernel moves.
func TensorOf(p *ir.Param, s *hal.Shape) Tensor {
	t := Tensor{Rank: s.Rank}
	for i := range s.Rank {
		outer := s.Rank - 1 - i
		t.Dims[i], t.Box[i] = s.Dims[outer], p.Box[outer]
		if i > 0 {
			t.Strides[i-1] = s.Strides[outer] * p.Type.Size()
		}
	}
	return t
}
