package cxx

import (
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Dialect is a language that derives from C++.
type Dialect uint8

// The dialects.
const (
	// HIP needs no header. Without a matrix unit and with 32 lanes, nvcc and NVRTC take it too.
	HIP Dialect = iota
	// Metal is the Metal Shading Language, 3.0 or later. Fast maths must be off.
	Metal
)

// MatrixUnit is a family of instructions that multiply a subgroup's matrices.
type MatrixUnit uint8

// The matrix units.
const (
	NoMatrices MatrixUnit = iota
	MFMA                  // CDNA 2 and 3, with 64 lanes
	WMMA11                // RDNA 3, with 32 lanes
	WMMA12                // RDNA 4, with 32 lanes
	Simdgroup             // Apple's family 7 and later, with 32 lanes
)

// Target says what source is printed for.
type Target struct {
	Dialect Dialect
	// SubgroupSize is the lanes in a wave or simdgroup: 32 or 64. Zero offers no subgroups.
	SubgroupSize int
	Unit         MatrixUnit
	// Version is that of the Metal language that the host will ask for, times ten: 30
	// or more. Matrices of bfloat need 31, and memory ordering 32.
	Version int
}

// AMD returns the target for a GPU such as "gfx90a:sramecc+:xnack-", whose waves have that many lanes.
func AMD(arch string, lanes int) Target {
	t := Target{Dialect: HIP, SubgroupSize: lanes}
	switch arch, _, _ = strings.Cut(arch, ":"); {
	case lanes == 64 && strings.HasPrefix(arch, "gfx1"):
		t.SubgroupSize = 0 // RDNA runs such a wave in halves, and cannot shuffle between them
	case lanes == 64 && (arch == "gfx90a" || arch == "gfx950" || strings.HasPrefix(arch, "gfx94")):
		t.Unit = MFMA
	case lanes == 32 && (strings.HasPrefix(arch, "gfx110") || strings.HasPrefix(arch, "gfx115")):
		t.Unit = WMMA11
	case lanes == 32 && strings.HasPrefix(arch, "gfx120"):
		t.Unit = WMMA12
	}
	return t
}

// Features returns all that kernels may use on the target.
func (t *Target) Features() ir.Feature {
	all := ir.FeatInt64 | ir.FeatNonFinite
	for feature, has := range map[ir.Feature]bool{
		// Metal may flush subnormals, and has only a minimum and a maximum for 64-bit atomics.
		ir.FeatFloat64 | ir.FeatAtomics64 | ir.FeatIEEE: t.Dialect == HIP,

		ir.FeatOrdering:    t.Dialect == HIP || t.Version >= 32,
		ir.FeatSubgroups:   t.SubgroupSize > 0,
		ir.FeatCooperative: t.Unit != NoMatrices,
	} {
		if has {
			all |= feature
		}
	}
	return all
}

// Matrices lists the cooperative products that the target has.
func (t *Target) Matrices() (shapes []ir.MatrixShape) {
	add := func(side, depth int, factor ir.Type) {
		shapes = append(shapes, ir.MatrixShape{M: side, N: side, K: depth, Factor: factor, Sum: ir.F32})
	}
	switch t.Unit {
	case MFMA, WMMA11, WMMA12:
		add(16, 16, ir.F16)
		add(16, 16, ir.BF16)
	case Simdgroup:
		add(8, 8, ir.F16)
		add(8, 8, ir.F32)
		if t.Version >= 31 {
			add(8, 8, ir.BF16)
		}
	case NoMatrices:
	}
	return shapes
}
