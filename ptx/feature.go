package ptx

import "github.com/oxicuda-go/oxicuda/internal/ir"

// Feature is a set of abilities that a device may lack. Combine them with |.
type Feature uint64

// The features, with the first NVIDIA architecture that has each.
const (
	FeatureFloat64       = Feature(ir.FeatFloat64)       // float64 values
	FeatureInt64         = Feature(ir.FeatInt64)         // 64-bit integers, and buffers of 2³⁰ elements or more
	FeatureSubgroups     = Feature(ir.FeatSubgroups)     // shuffles, votes and reductions, at any subgroup size
	FeatureWarp32        = Feature(ir.FeatWarp32)        // subgroups of exactly 32 threads
	FeatureInlinePTX     = Feature(ir.FeatInlinePTX)     // the device compiles PTX
	FeatureNamedBarriers = Feature(ir.FeatNamedBarriers) // barriers for part of a block
	FeatureAsyncCopy     = Feature(ir.FeatAsyncCopy)     // cp.async: sm_80
	FeatureMMA           = Feature(ir.FeatMMA)           // mma.sync and ldmatrix: sm_80
	FeatureMMAFloat8     = Feature(ir.FeatMMAFloat8)     // mma.sync on 8-bit floats: sm_89
	FeatureMBarriers     = Feature(ir.FeatBarriers)      // mbarrier: sm_90
	FeatureClusters      = Feature(ir.FeatClusters)      // clusters of blocks: sm_90
	FeatureTMA           = Feature(ir.FeatTMA)           // the tensor memory accelerator: sm_90
	FeatureStoreMatrix   = Feature(ir.FeatStoreMatrix)   // stmatrix: sm_90
	FeatureWGMMA         = Feature(ir.FeatWGMMA)         // wgmma and setmaxnreg: sm_90a alone
	FeatureAtomics64     = Feature(ir.FeatAtomics64)     // atomic operations on 64-bit elements
	FeatureCooperative   = Feature(ir.FeatCooperative)   // cooperative matrices, in shapes that the device reports
	FeatureOrdering      = Feature(ir.FeatOrdering)      // Fence and AtomicStore: threads order their accesses without a barrier
	FeaturePrintf        = Feature(ir.FeatPrintf)        // Printf and Assert
	FeatureGridBarrier   = Feature(ir.FeatGridBarrier)   // GridBarrier, and the cooperative launch that it takes
	FeatureMMAFloat64    = Feature(ir.FeatMMAFloat64)    // mma.sync on float64: sm_80
	FeatureSend          = Feature(ir.FeatSend)          // st.async: sm_90, with the driver of CUDA 12.1
)

// Two features are promises about arithmetic. No kernel needs them to launch.
const (
	// FeatureNonFinite says that NaN, the infinities and the sign of zero behave as
	// in IEEE 754. Without it, an operation that meets or makes one gives an unspecified value.
	FeatureNonFinite = Feature(ir.FeatNonFinite)
	// FeatureIEEE says that every operation rounds as this package states. Without
	// it, division and Sqrt have the accuracy of the device's API, FMA may round
	// twice, and subnormals may become zero.
	FeatureIEEE = Feature(ir.FeatIEEE)
)

// Has reports whether f includes all of want.
func (f Feature) Has(want Feature) bool { return f&want == want }

// Names lists the features in f, as error messages name them.
func (f Feature) Names() []string { return ir.Feature(f).Names() }

// String joins the names with commas.
func (f Feature) String() string { return ir.Feature(f).String() }
