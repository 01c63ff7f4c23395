package emu

import "slices"

// reducer combines each element of from into that of to.
type reducer func(to, from []byte)

// reducer takes the operation and the type of an asynchronous reduction.
func (d *decoder) reducer(choices string) (reducer, dataType) {
	name := d.required("and or xor add inc dec min max")
	d.optional("noftz")
	t := d.dataType(choices)
	op, size := d.combiner(name, t, globalSpace), t.size()
	return func(to, from []byte) {
		for i := 0; i < len(to); i += size {
			store(to[i:], size, op(load(to[i:], size), load(from[i:], size), 0))
		}
	}, t
}

const (
	wordTypes  = "b32 u32 s32 b64 u64 s64 "
	completeTx = "mbarrier::complete_tx::bytes"
)

// bulkReduction decodes cp.reduce.async.bulk.
func bulkReduction(d *decoder) exec {
	d.needs(90)
	if d.has("tensor") {
		d.failf("a reduction through a tensor map is not supported")
	}
	toPeer := d.required("global shared::cluster") != "global"
	d.required(blockSpaces)
	if toPeer {
		reduce, _ := d.reducer(wordTypes)
		return bulkCopyToPeer(d, reduce)
	}
	d.required("bulk_group")
	reduce, _ := d.reducer(wordTypes + floatTypes + "f16 bf16")
	find, n := d.box(d.operand(0), true, 2)
	d.arity(n + d.cachePolicy())
	return startBulkStore(find, d.address(d.Operands[1], sharedSpace), reduce)
}

// bulkCopyToPeer decodes a bulk copy or reduction from the block's shared memory to the cluster's.
func bulkCopyToPeer(d *decoder, reduce reducer) exec {
	d.required(completeTx)
	d.arity(4)
	op := remoteWrite{d.address(d.Operands[0], clusterSpace), d.address(d.Operands[3], clusterSpace), reduce}
	from, size := d.address(d.Operands[1], sharedSpace), d.source(d.Operands[2], b32)
	return eachLane(func(w *warp, l int) {
		data, e := w.bytes(request{sharedSpace, w.bulkSize(size, l), 16, false}, l, from.in(w, l))
		w.mustBeFenced(e, laneMask(l), &access{})
		read := w.stamp(plainRead, laneMask(l))
		w.touch(e, &read)
		op.start(w, l, slices.Clone(data), 16)
	})
}

// asyncStore decodes st.async and red.async.
func asyncStore(d *decoder) exec {
	d.needs(90)
	d.copies = true
	d.optional("weak relaxed")
	d.optional("cluster")
	d.required(completeTx)
	var op remoteWrite
	var t dataType
	if d.opcode == "red" {
		op.reduce, t = d.reducer(wordTypes)
	} else {
		t = d.dataType(wordTypes + floatTypes)
	}
	s := d.space("shared::cluster")
	x, n := d.transfer(t, s, d.operand(0), true, 3)
	op.to, op.mbarrier = x.address, d.address(d.Operands[2], s)
	values := d.vector(d.Operands[1], n, t, d.source)
	return eachLane(func(w *warp, l int) {
		data := make([]byte, x.request.size)
		for i, v := range values {
			store(data[i*x.elem:], x.elem, w.regs[v][l])
		}
		if len(w.cluster.blocks) == 1 {
			w.faultf(Illegal, l, "an asynchronous store needs a cluster of at least two blocks")
		}
		op.start(w, l, data, len(data))
		// Unlike a bulk copy's, its signal releases what the thread did before.
		w.publish(laneMask(l), acquireRelease, &w.mbarrier(w.mbarrierExtent(&op.mbarrier, l), l).handover)
	})
}

// remoteWrite is an asynchronous write to shared memory that an mbarrier there counts the bytes of.
type remoteWrite struct {
	to, mbarrier address
	reduce       reducer // nil for a copy
}

func (op *remoteWrite) start(w *warp, lane int, data []byte, align int) {
	_, to := w.bytes(request{op.to.space, len(data), align, true}, lane, op.to.in(w, lane))
	signals, kind, write := w.mbarrierExtent(&op.mbarrier, lane), atomicWrite, op.reduce
	if signals.block != to.block {
		w.faultf(Illegal, lane, "the mbarrier must be in the block that the write goes to")
	}
	if write == nil {
		kind, write = plainWrite, func(to, from []byte) { copy(to, from) }
	}
	w.signal(lane, to, signals, kind, func() { write(to.bytes(), data) })
}
