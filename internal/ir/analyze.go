package ir

import "slices"

// Analyze fills in what a launch must know of a verified kernel: the features
// it needs, whether it can use 32-bit indices, and its buffers' alignments.
func Analyze(k *Kernel) {
	if k.Cluster > 0 {
		k.Needs |= FeatClusters
	}
	for _, p := range k.Params {
		k.Needs |= p.Type.needs()
		if p.Kind == ScalarParam {
			continue
		}
		p.MinAlign, p.VectorAlign = p.Type.Size(), p.Type.Size()
		if p.Kind == TensorParam {
			k.Needs |= FeatTMA
			p.require(MaxVectorBytes)
		}
		if p.Type == Index { // the host's ints, which may hold anything
			k.Wide = true
		}
	}
	for _, a := range k.Arrays {
		if a.Elem == Index && slices.ContainsFunc(a.Data, exceeds32Bits) {
			k.Wide = true
		}
	}
	for in := range k.Body.All() {
		k.Needs |= in.needs()
		switch in.Op {
		case OpConst:
			if in.Results[0].Type == Index && exceeds32Bits(uint64(AttrOf[Bits](in))) {
				k.Wide = true
			}
		case OpLoad, OpStore:
			if p := in.Arrays[0].Param; p != nil {
				p.VectorAlign = max(p.VectorAlign, len(in.Elements())*p.Type.Size())
			}
		case OpCopyAsync:
			in.Arrays[1].Param.require(int(AttrOf[Count](in)))
		default:
		}
	}
	if k.Wide {
		k.Needs |= FeatInt64
	}
}

func exceeds32Bits(bits uint64) bool { return I32.Wrap(bits) != bits }

func (p *Param) require(align int) {
	p.MinAlign = max(p.MinAlign, align)
	p.VectorAlign = max(p.VectorAlign, align)
}

func (t Type) needs() Feature {
	switch t {
	case F64:
		return FeatFloat64
	case I64, U64:
		return FeatInt64
	default:
		return 0
	}
}

func (in *Instr) needs() Feature {
	needs := ops[in.Op].needs
	for _, r := range in.Results {
		needs |= r.Type.needs()
	}
	if in.Op == OpDeclare && in.Vars[0].Matrix != (Matrix{}) {
		needs |= FeatSubgroups | FeatCooperative
	}
	switch a := in.Attr.(type) {
	case Builtin:
		if a.Kind == ClusterRank {
			needs |= FeatClusters
		} else if a.Kind >= Lane {
			needs |= FeatSubgroups
		}
	case Atomic:
		if elem := in.Arrays[0].Elem; elem.Size() == 8 && elem != Index {
			needs |= FeatAtomics64
		}
		if a == AtomicStore { // without one, an AtomicLoad has nothing to acquire
			needs |= FeatOrdering
		}
	case Product:
		if in.Op == OpMMA && (a.Elem == E4M3 || a.Elem == E5M2) {
			needs |= FeatMMAFloat8
		}
	case Tensor:
		if a.Multicast != 0 {
			needs |= FeatClusters
		}
	}
	return needs
}
