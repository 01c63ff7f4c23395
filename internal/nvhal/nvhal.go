// Package nvhal holds what the two back ends that run PTX, CUDA and the
// emulator, must agree on: which target a limit selects, what a foreign kernel's
// parameters are, and how a tensor is described to the hardware.
package nvhal

import (
	"fmt"
	"slices"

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

// Wide is the part of a foreign kernel's parameter that is in hal.Launch.Data.
const Wide nvptx.Part = 0xFE

// ForeignLayout binds each parameter of a foreign kernel to one argument.
func ForeignLayout(params []hal.ForeignParam) []nvptx.Param {
	layout := make([]nvptx.Param, len(params))
	for i, p := range params {
		layout[i] = nvptx.Param{Arg: i, Part: Foreign, Size: p.Size}
		if p.Size > hal.WordSize {
			layout[i].Part = Wide
		}
	}
	return layout
}

// IsAddress reports whether parameter p carries the address of a's span.
func IsAddress(p nvptx.Param, a *hal.Arg) bool {
	return p.Part == nvptx.Address || p.Part == Foreign && a.Span.Memory != nil
}

// Source is the PTX that a module was made from.
type Source []*syntax.Module

// Entry returns the definition of the kernel of that name, or nil.
func (s Source) Entry(name string) *syntax.Func {
	for _, m := range s {
		for _, f := range m.Funcs {
			if f.Entry && f.Body != nil && f.Name == name {
				return f
			}
		}
	}
	return nil
}

// Entries returns the names of the kernels.
func (s Source) Entries() (names []string) {
	for _, m := range s {
		for _, f := range m.Funcs {
			if f.Entry && f.Body != nil && !slices.Contains(names, f.Name) {
				names = append(names, f.Name)
			}
		}
	}
	return names
}

// Arch returns the compute capability, times ten, that a kernel's text targets.
func (s Source) Arch(entry *syntax.Func) (sm int) {
	for _, m := range s {
		if slices.Contains(m.Funcs, entry) {
			_, _ = fmt.Sscanf(m.Target, "sm_%d", &sm) // zero stands for an unknown one
		}
	}
	return sm
}

// IsConstant reports whether the text declares a variable, and only ever as constant.
func (s Source) IsConstant(name string) (constant bool) {
	for _, m := range s {
		for _, v := range m.Vars {
			if v.Name == name {
				if constant = v.Space == "const"; !constant {
					return false
				}
			}
		}
	}
	return constant
}

// RequiredBlock returns the block that a kernel requires, or zeros.
func RequiredBlock(entry *syntax.Func) (block [3]int) {
	if sizes := entry.Tuning["reqntid"]; len(sizes) > 0 {
		block = [3]int{1, 1, 1}
		copy(block[:], sizes)
	}
	return block
}

// NotFound is the error for a kernel or variable that a module does not have.
// The names are those that it does have, if they are known.
func NotFound(what, name string, names []string) error {
	const most = 20
	err := &hal.Error{Kind: hal.ErrNotFound, Cause: fmt.Sprintf("the module has no %s %q", what, name), Cure: "C++ mangles names, unless they are extern \"C\""}
	switch {
	case len(names) > most:
		err.Cure = fmt.Sprintf("it has %q and %d more", names[:most], len(names)-most)
	case len(names) > 0:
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
	if s.Edge && s.Rank > 1 {
		t.Box[1] = (t.Dims[1]-1)%t.Box[1] + 1
	}
	return t
}
