package ir

// Op is what an instruction does.
type Op uint8

// The operations. Floating-point ones round to nearest even and are never
// fused. Integer ones wrap, except on Index, which is assumed not to overflow.
const (
	OpConst   Op = iota // Bits
	OpBuiltin           // Builtin
	OpLen               // Length
	OpIEEE              // whether the device has FeatIEEE; no printer sees it

	// The run from OpAdd to OpLe is arithmetic on the type of the first argument.
	OpAdd
	OpSub
	OpMul
	OpMulHi // the upper half of the full product
	OpDiv   // integers truncate
	OpRem
	OpMin // of a number and a NaN, the number
	OpMax
	OpNeg
	OpAbs
	OpFMA
	OpSqrt
	OpFloor
	OpCeil
	OpTrunc
	OpRoundEven
	OpFastExp2
	OpFastLog2
	OpFastSin
	OpFastCos
	OpFastTanh
	OpFastRecip
	OpFastRsqrt

	OpAnd
	OpOr
	OpXor
	OpNot
	OpShl // any count is allowed, as in Go
	OpShr
	OpOnesCount
	OpLeadingZeros
	OpReverse

	OpEq
	OpNe // the only comparison that a NaN makes true
	OpLt
	OpLe
	OpSelect
	OpConvert // a float to an integer truncates and saturates
	OpBitcast
	OpPack   // narrow values into a word, lowest first
	OpUnpack // the reverse

	OpDeclare // Vars[0], with its first value
	OpGet
	OpSet
	OpIf   // Blocks: then, else
	OpLoop // repeats Blocks[0] until a break
	OpBreak
	OpReturn

	OpLoad     // consecutive elements, from an index that is a multiple of their count
	OpStore    // likewise
	OpAtomic   // Atomic
	OpPrefetch // a hint that an element of a buffer will soon be read
	OpFence    // orders this thread's accesses, as the whole device sees them
	OpBarrier
	OpGridBarrier
	OpEndPrologue // what precedes it may run before the previous kernel has ended

	OpShuffle // Shuffle
	OpAny
	OpAll
	OpBallot
	OpSubgroupReduce // Reduce
	OpSubgroupBarrier

	OpNamedSync   // barrier number; Count of threads
	OpNamedArrive // likewise
	OpCopyAsync   // shared, global, bytes to read; Count of bytes to write
	OpCopyCommit
	OpCopyWait    // Count of groups left pending
	OpLoadMatrix  // Transposed
	OpStoreMatrix // Transposed
	OpMMA         // four words of A, two of B, four sums; Product
	OpMMAFloat64  // 2n elements of A, n of B and four sums, where n is 1, 2 or 4

	OpMbarInit         // Count of arrivals
	OpMbarArrive       // once
	OpMbarExpect       // arrives, and expects a number of bytes
	OpMbarArriveRemote // at the block of a given rank
	OpMbarWait         // for the phase of a given parity to end
	OpClusterSync
	OpClusterMeet // orders nothing but the initialisation of mbarriers
	OpLoadRemote  // from the block of a given rank
	OpStoreRemote // rank, value
	OpSend        // elements, mbarrier, rank, values; the mbarrier there counts their bytes

	OpTensorPrefetch // Tensor
	OpTensorLoad     // box, mbarrier, coordinates outermost first; Tensor
	OpTensorStore    // box, coordinates; Tensor
	OpTensorCommit
	OpTensorWaitRead // Count of groups left pending
	OpTensorWait     // likewise
	OpFenceAsync     // shows this thread's shared writes to TMA and wgmma

	OpDescriptor // Layout
	OpWGMMA      // accumulate?, B's descriptor, A's descriptor or four words; Vars are the sums; Product
	OpWGFence
	OpWGCommit
	OpWGWait // Count of groups left pending
	OpGrowRegisters
	OpShrinkRegisters

	// The index and the stride of these two are multiples of 16 bytes, the same in every lane.
	OpCoopLoad   // Vars[0] from a shared array; Strided
	OpCoopStore  // the reverse
	OpCoopMulAdd // Vars[0] += Vars[1]·Vars[2]

	OpPrintf     // Text, a C format; an integer is passed as a long long, a float as a double, and a bool as a string
	OpAssertFail // Assertion; ends the launch

	OpAsm     // Text, in which $0, $1, ... are the Vars and then the Args
	OpAddress // of an element, in its own space
	OpComment // Text

	numOps
)

// class is a set of types.
type class uint8

const (
	ints class = 1 << iota
	floats
	bools
	single  // float32 alone
	numbers = ints | floats
)

func (c class) has(t Type) bool {
	switch {
	case t.IsInt():
		return c&ints != 0
	case t.IsFloat():
		return c&floats != 0 || c&single != 0 && t == F32
	}
	return c&bools != 0 && t == Bool
}

// opInfo is a row of the table that the verifier and the passes work from.
//
// A signature is the argument types, a colon, and the result types. T is one
// type of the row's class; e is the element type of Arrays[0]; v is the type of
// Vars[0]; i is an index, b a bool, u a uint32, d a uint64, and ? anything.
// A final * repeats the letter before it any number of times.
type opInfo struct {
	name      string
	signature string
	class     class
	pure      bool // it has no effect, and equal operands give equal results
	needs     Feature
}

func pure(name, signature string, c class) opInfo { return opInfo{name, signature, c, true, 0} }

func effect(name, signature string, needs Feature) opInfo {
	return opInfo{name, signature, numbers | bools, false, needs}
}

var ops = [numOps]opInfo{
	OpConst:   pure("Const", ":?", 0),
	OpBuiltin: pure("Builtin", ":i", 0),
	OpLen:     pure("Len", ":i", 0),
	OpIEEE:    pure("IEEE", ":b", 0),

	OpAdd:       pure("Add", "TT:T", numbers),
	OpSub:       pure("Sub", "TT:T", numbers),
	OpMul:       pure("Mul", "TT:T", numbers),
	OpMulHi:     pure("MulHi", "TT:T", ints),
	OpDiv:       pure("Div", "TT:T", numbers),
	OpRem:       pure("Rem", "TT:T", ints),
	OpMin:       pure("Min", "TT:T", numbers),
	OpMax:       pure("Max", "TT:T", numbers),
	OpNeg:       pure("Neg", "T:T", numbers),
	OpAbs:       pure("Abs", "T:T", numbers),
	OpFMA:       pure("FMA", "TTT:T", floats),
	OpSqrt:      pure("Sqrt", "T:T", floats),
	OpFloor:     pure("Floor", "T:T", floats),
	OpCeil:      pure("Ceil", "T:T", floats),
	OpTrunc:     pure("Trunc", "T:T", floats),
	OpRoundEven: pure("RoundToEven", "T:T", floats),
	OpFastExp2:  pure("FastExp2", "T:T", single),
	OpFastLog2:  pure("FastLog2", "T:T", single),
	OpFastSin:   pure("FastSin", "T:T", single),
	OpFastCos:   pure("FastCos", "T:T", single),
	OpFastTanh:  pure("FastTanh", "T:T", single),
	OpFastRecip: pure("FastRecip", "T:T", single),
	OpFastRsqrt: pure("FastRsqrt", "T:T", single),

	OpAnd:          pure("And", "TT:T", ints|bools),
	OpOr:           pure("Or", "TT:T", ints|bools),
	OpXor:          pure("Xor", "TT:T", ints|bools),
	OpNot:          pure("Not", "T:T", ints|bools),
	OpShl:          pure("Shl", "Tu:T", ints),
	OpShr:          pure("Shr", "Tu:T", ints),
	OpOnesCount:    pure("OnesCount", "T:u", ints),
	OpLeadingZeros: pure("LeadingZeros", "T:u", ints),
	OpReverse:      pure("Reverse", "T:T", ints),

	OpEq:      pure("Eq", "TT:b", numbers),
	OpNe:      pure("Ne", "TT:b", numbers),
	OpLt:      pure("Lt", "TT:b", numbers),
	OpLe:      pure("Le", "TT:b", numbers),
	OpSelect:  pure("Select", "bTT:T", numbers|bools),
	OpConvert: pure("Convert", "T:?", numbers),
	OpBitcast: pure("Bitcast", "T:?", numbers),
	OpPack:    pure("Pack", "T*:u", numbers),
	OpUnpack:  pure("Unpack", "u:T*", numbers),

	OpDeclare: effect("NewVar", "v:", 0),
	OpGet:     effect("Get", ":v", 0),
	OpSet:     effect("Set", "v:", 0),
	OpIf:      effect("If", "b:", 0),
	OpLoop:    effect("Loop", ":", 0),
	OpBreak:   effect("Break", ":", 0),
	OpReturn:  effect("Return", ":", 0),

	OpLoad:    effect("Load", "i:e*", 0),
	OpStore:   effect("Store", "ie*:", 0),
	OpAtomic:  effect("Atomic", "ie*:e*", 0),
	OpFence:   effect("Fence", ":", FeatOrdering),
	OpBarrier: effect("Barrier", ":", 0),

	OpPrefetch:    effect("Prefetch", "i:", 0),
	OpGridBarrier: effect("GridBarrier", ":", FeatGridBarrier),
	OpEndPrologue: effect("EndPrologue", ":", 0),

	OpShuffle:         {"Shuffle", "Tu:T", numbers, false, FeatSubgroups},
	OpAny:             effect("Any", "b:b", FeatSubgroups),
	OpAll:             effect("All", "b:b", FeatSubgroups),
	OpBallot:          effect("Ballot", "b:u", FeatSubgroups|FeatWarp32),
	OpSubgroupReduce:  {"SubgroupReduce", "T:T", numbers, false, FeatSubgroups},
	OpSubgroupBarrier: effect("SubgroupBarrier", ":", FeatSubgroups),

	OpNamedSync:   effect("NamedBarrier.Sync", "u:", FeatNamedBarriers),
	OpNamedArrive: effect("NamedBarrier.Arrive", "u:", FeatNamedBarriers),
	OpCopyAsync:   effect("CopyAsync", "iiu:", FeatAsyncCopy),
	OpCopyCommit:  effect("CommitCopies", ":", FeatAsyncCopy),
	OpCopyWait:    effect("WaitCopies", ":", FeatAsyncCopy),
	OpLoadMatrix:  effect("LoadMatrices", "i:u*", FeatSubgroups|FeatMMA),
	OpStoreMatrix: effect("StoreMatrices", "iu*:", FeatSubgroups|FeatStoreMatrix),
	OpMMA:         effect("MMA", "uuuuuuTTTT:TTTT", FeatSubgroups|FeatMMA),
	OpMMAFloat64:  effect("MMAFloat64", "T*:TTTT", FeatSubgroups|FeatMMAFloat64),

	OpMbarInit:         effect("MBarrier.Init", "i:", FeatBarriers),
	OpMbarArrive:       effect("MBarrier.Arrive", "i:", FeatBarriers),
	OpMbarExpect:       effect("MBarrier.Expect", "iu:", FeatBarriers),
	OpMbarArriveRemote: effect("MBarrier.ArriveAt", "iu:", FeatBarriers|FeatClusters),
	OpMbarWait:         effect("MBarrier.Wait", "iu:", FeatBarriers),
	OpClusterSync:      effect("ClusterBarrier", ":", FeatClusters),
	OpClusterMeet:      effect("PublishMBarriers", ":", FeatClusters),
	OpLoadRemote:       effect("RemoteAt", "iu:e", FeatClusters),
	OpStoreRemote:      effect("RemoteSet", "iue:", FeatClusters),
	OpSend:             effect("Send", "iiue*:", FeatBarriers|FeatClusters|FeatSend),

	OpTensorPrefetch: effect("Tensor.Prefetch", ":", FeatTMA),
	OpTensorLoad:     effect("TensorIn.Load", "iiu*:", FeatTMA),
	OpTensorStore:    effect("TensorOut.Store", "iu*:", FeatTMA),
	OpTensorCommit:   effect("CommitStores", ":", FeatTMA),
	OpTensorWaitRead: effect("WaitStoresRead", ":", FeatTMA),
	OpTensorWait:     effect("WaitStores", ":", FeatTMA),
	OpFenceAsync:     effect("FenceAsync", ":", FeatTMA),

	OpDescriptor:      {"Describe", "i:d", 0, true, FeatWGMMA},
	OpWGMMA:           effect("WarpgroupMMA", "bd?*:", FeatSubgroups|FeatWGMMA),
	OpWGFence:         effect("WarpgroupFence", ":", FeatWGMMA),
	OpWGCommit:        effect("WarpgroupCommit", ":", FeatWGMMA),
	OpWGWait:          effect("WarpgroupWait", ":", FeatWGMMA),
	OpGrowRegisters:   effect("GrowRegisters", ":", FeatWGMMA),
	OpShrinkRegisters: effect("ShrinkRegisters", ":", FeatWGMMA),

	OpCoopLoad:   effect("LoadCooperative", "i:", FeatSubgroups|FeatCooperative),
	OpCoopStore:  effect("Cooperative.Store", "i:", FeatSubgroups|FeatCooperative),
	OpCoopMulAdd: effect("CooperativeMulAdd", ":", FeatSubgroups|FeatCooperative),

	OpPrintf:     effect("Printf", "?*:", FeatPrintf),
	OpAssertFail: effect("Assert", ":", FeatPrintf),

	OpAsm:     effect("InlinePTX", "?*:", FeatInlinePTX),
	OpAddress: {"Address", "i:d", 0, true, FeatInlinePTX},
	OpComment: effect("Comment", ":", 0),
}

// String returns the name that kernel authors know the operation by.
func (op Op) String() string { return ops[op].name }

// Pure reports whether the operation has no effect, and gives equal results
// for equal operands.
func (op Op) Pure() bool { return ops[op].pure }
