package cxx

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

var (
	//go:embed prelude/hip.h
	hipPrelude string
	//go:embed prelude/metal.h
	metalPrelude string
	//go:embed prelude/common.h
	commonPrelude string
)

// argument returns the expression for a number that the host passes.
func (p *printer) argument(s kernarg.Source, size int) string {
	if f := (kernarg.Field{Source: s, Size: max(4, size)}); !slices.Contains(p.fields, f) {
		p.fields = append(p.fields, f)
	}
	return "args." + fieldName(s)
}

var partNames = [...]string{kernarg.Base: "base", kernarg.Grid: "grid", kernarg.Shared: "shared", kernarg.Address: "address", kernarg.Bits: "param"}

func fieldName(s kernarg.Source) string { return fmt.Sprint(partNames[s.Part], s.Index) }

// program puts the printed body in its function, after all that it refers to.
func (p *printer) program() (*Program, error) {
	var s strings.Builder
	s.WriteString(comment(p.kernel.Name) + "\n")
	s.WriteString([...]string{HIP: hipPrelude, Metal: metalPrelude}[p.target.Dialect])
	s.WriteString(commonPrelude)
	if p.kernel.Needs.Has(ir.FeatCooperative) {
		s.WriteString(p.target.matrixPrelude())
	}
	prog := &Program{fixedShared: p.kernel.SharedBytes()}
	if p.usesShared() {
		prog.leastShared = 1
	}
	p.declareArguments(&s, prog)
	if prog.ArgBytes > MaxArgBytes {
		return nil, &hal.Error{
			Kind:  hal.ErrLimit,
			Cause: fmt.Sprintf("the arguments take %d bytes, and the device passes at most %d", prog.ArgBytes, MaxArgBytes),
			Cure:  "pass some of them in a buffer",
		}
	}
	s.WriteString(p.tables.String())
	if p.target.Dialect == HIP {
		p.openHIP(&s)
	} else {
		p.openMetal(&s)
	}
	prog.Source = s.String() + p.preamble.String() + p.body.String() + "}\n"
	return prog, nil
}

// declareArguments lays the widest out first, so that nothing is padded.
func (p *printer) declareArguments(s *strings.Builder, prog *Program) {
	slices.SortStableFunc(p.fields, func(a, b kernarg.Field) int { return cmp.Compare(b.Size, a.Size) })
	s.WriteString("\nstruct Arguments {\n")
	for _, f := range p.fields {
		typ := fmt.Sprint("u", 8*f.Size, " ")
		if f.Part == kernarg.Address {
			typ = p.qualifier(ir.Global) + "u8 *"
		}
		fmt.Fprintf(s, "  %s%s;\n", typ, fieldName(f.Source))
		f.Offset = prog.ArgBytes
		prog.fields = append(prog.fields, f)
		prog.ArgBytes += f.Size
	}
	for prog.ArgBytes == 0 || prog.ArgBytes%8 != 0 {
		fmt.Fprintf(s, "  u32 unused%d;\n", prog.ArgBytes)
		prog.ArgBytes += 4
	}
	s.WriteString("};\n\n")
}

// fixedThreads returns the threads in a block, or zero if the launch decides.
func (p *printer) fixedThreads() int {
	b := p.kernel.Block
	return b[0] * b[1] * b[2]
}

func (p *printer) usesShared() bool {
	for a := range p.arrays {
		if a.Space == ir.Shared {
			return true
		}
	}
	return false
}

func (p *printer) openHIP(s *strings.Builder) {
	bounds := ""
	if n := p.fixedThreads(); n > 0 { // without it the compiler leaves registers for 1,024 threads
		bounds = fmt.Sprintf("__launch_bounds__(%d) ", n)
	}
	fmt.Fprintf(s, "extern \"C\" __global__ void %s%s(const Arguments args) {\n", bounds, Entry)
	if p.usesShared() {
		s.WriteString("  extern __shared__ words4 shared[];\n")
	}
	if p.kernel.Needs.Has(ir.FeatSubgroups) {
		fmt.Fprintf(s, "  const u32 lane = ((threadIdx.z * %s + threadIdx.y) * %s + threadIdx.x) %% %du;\n",
			p.blockDim(1), p.blockDim(0), p.target.SubgroupSize)
	}
}

func (p *printer) openMetal(s *strings.Builder) {
	if n := p.fixedThreads(); n > 0 {
		fmt.Fprintf(s, "[[max_total_threads_per_threadgroup(%d)]]\n", n)
	}
	params := []string{
		"constant Arguments &args [[buffer(0)]]",
		"uint3 threadIdx [[thread_position_in_threadgroup]]",
		"uint3 blockIdx [[threadgroup_position_in_grid]]",
		"uint3 blockDim [[threads_per_threadgroup]]",
	}
	if p.usesShared() {
		params = append(params, "threadgroup words4 *shared [[threadgroup(0)]]")
	}
	if p.kernel.Needs.Has(ir.FeatSubgroups) {
		params = append(params, "uint lane [[thread_index_in_simdgroup]]", "uint subgroup [[simdgroup_index_in_threadgroup]]")
	}
	fmt.Fprintf(s, "kernel void %s(\n    %s) {\n", Entry, strings.Join(params, ",\n    "))
}
