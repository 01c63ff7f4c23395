package ir

import (
	"math/bits"
	"strings"
)

// Feature is a set of abilities that a device may lack. A kernel's needs are
// derived from its instructions, never declared by hand.
type Feature uint64

// The features. Package ptx documents each for users.
const (
	FeatFloat64 Feature = 1 << iota
	FeatInt64
	FeatSubgroups
	FeatWarp32
	FeatInlinePTX
	FeatNamedBarriers
	FeatAsyncCopy
	FeatMMA
	FeatMMAFloat8
	FeatBarriers
	FeatClusters
	FeatTMA
	FeatStoreMatrix
	FeatWGMMA
	FeatAtomics64
	FeatCooperative
	FeatOrdering
	FeatNonFinite
	FeatIEEE
	FeatPrintf
	FeatGridBarrier // a kernel that needs it must be launched cooperatively
	FeatMMAFloat64
	FeatSend

	// FeatPortable is all that a portable kernel may use.
	FeatPortable = FeatFloat64 | FeatInt64 | FeatSubgroups | FeatAtomics64 | FeatOrdering | FeatNonFinite | FeatIEEE
)

var featureNames = [...]string{
	"float64", "int64", "subgroups", "warp32", "inline-ptx", "named-barriers", "async-copy",
	"mma", "mma-float8", "mbarrier", "clusters", "tma", "stmatrix", "wgmma",
	"atomics64", "cooperative-matrix", "memory-ordering", "non-finite", "ieee-rounding",
	"printf-assert", "grid-barrier", "mma-float64", "cluster-send",
}

// Has reports whether f includes all of want.
func (f Feature) Has(want Feature) bool { return f&want == want }

// Names lists the features in f.
func (f Feature) Names() []string {
	names := make([]string, 0, bits.OnesCount64(uint64(f)))
	for i, name := range featureNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// String joins the names with commas.
func (f Feature) String() string {
	if f == 0 {
		return "none"
	}
	return strings.Join(f.Names(), ", ")
}
