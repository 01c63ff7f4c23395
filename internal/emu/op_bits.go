package emu

import "math/bits"

var predicateOps = map[string]func(a, b mask) mask{
	"and": func(a, b mask) mask { return a & b },
	"or":  func(a, b mask) mask { return a | b },
	"xor": func(a, b mask) mask { return a ^ b },
	"not": func(a, _ mask) mask { return ^a },
	"mov": func(a, _ mask) mask { return a },
}

var bitOps = map[string]laneOp{
	"and": func(d, a, b, _ *vec) {
		for i := range d {
			d[i] = a[i] & b[i]
		}
	},
	"or": func(d, a, b, _ *vec) {
		for i := range d {
			d[i] = a[i] | b[i]
		}
	},
	"xor": func(d, a, b, _ *vec) {
		for i := range d {
			d[i] = a[i] ^ b[i]
		}
	},
	"not": lanewise(func(a, _, _ uint64) uint64 { return ^a }),
}

// logic decodes and, or, xor and not, and mov.pred.
func logic(d *decoder) exec {
	t, n := d.dataType(bitTypes+"pred"), 2
	if d.opcode == "not" || d.opcode == "mov" {
		n = 1
	}
	if t.name != "pred" {
		return d.computeAlike(bitOps[d.opcode], t, n)
	}
	d.arity(1 + n)
	op, p, a, b := predicateOps[d.opcode], d.destPredicate(d.Operands[0]), d.predicate(d.Operands[1]), d.predicate(d.Operands[n])
	return func(w *warp, m mask) { w.setPredicate(p, m, op(w.test(a), w.test(b))) }
}

func lop3(d *decoder) exec {
	d.required("b32")
	d.arity(5)
	table := uint64(d.immediate(d.Operands[4], 0, 255))
	op := lanewise(func(a, b, c uint64) (x uint64) {
		for row := range uint64(8) {
			x |= -(table >> row & 1) & (a ^ (row>>2 - 1)) & (b ^ (row>>1&1 - 1)) & (c ^ (row&1 - 1))
		}
		return x
	})
	o := d.Operands
	return apply(op, d.dest(o[0], b32), d.source(o[1], b32), d.source(o[2], b32), d.source(o[3], b32))
}

// shift relies on Go's shifts, which like PTX's give all fill bits for any amount past the width.
func shift(d *decoder) exec {
	if d.opcode == "shl" {
		t := d.dataType(bitTypes)
		return d.compute(func(d, a, b, _ *vec) {
			for i := range d {
				d[i] = a[i] << uint32(b[i])
			}
		}, t, t, b32)
	}
	t := d.dataType(bitTypes + intTypes)
	return d.compute(map[width]laneOp{
		{48, false}: shiftRight[uint16], {32, false}: shiftRight[uint32], {0, false}: shiftRight[uint64],
		{48, true}: shiftRight[int16], {32, true}: shiftRight[int32], {0, true}: shiftRight[int64],
	}[t.width()], t, t, b32)
}

func shiftRight[T int16 | int32 | int64 | uint16 | uint32 | uint64](d, a, b, _ *vec) {
	for i := range d {
		d[i] = uint64(T(a[i]) >> uint32(b[i]))
	}
}

func concat(hi, lo uint64) uint64 { return hi<<32 | uint64(uint32(lo)) }

func funnelShift(d *decoder) exec {
	left, wrap := d.required("l r") == "l", d.required("wrap clamp") == "wrap"
	return d.computeAlike(lanewise(func(lo, hi, n uint64) uint64 {
		n = pick(wrap, n&31, uint64(min(uint32(n), 32)))
		return concat(hi, lo) >> pick(left, 32-n, n)
	}), d.dataType("b32"), 3)
}

// countBits decodes popc, clz and brev.
func countBits(d *decoder) exec {
	t := d.dataType("b32 b64")
	w := t.width()
	return d.compute(lanewise(map[string]scalarOp{
		"popc": func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(w.extend(a))) },
		"clz":  func(a, _, _ uint64) uint64 { return uint64(t.bits - bits.Len64(w.extend(a))) },
		"brev": func(a, _, _ uint64) uint64 { return bits.Reverse64(a) >> w.unused },
	}[d.opcode]), b32, t)
}

func findBit(d *decoder) exec {
	t, fromTop := d.dataType("u32 u64 s32 s64"), d.has("shiftamt")
	return d.compute(lanewise(func(a, _, _ uint64) uint64 {
		a = t.width().extend(a)
		n := bits.Len64(pick(t.signed && int64(a) < 0, ^a, a))
		return pick(fromTop && n > 0, uint64(t.bits-n), uint64(n-1))
	}), b32, t)
}

func extractField(d *decoder) exec {
	t := d.dataType("u32 u64 s32 s64")
	w := t.width()
	return d.compute(lanewise(func(a, pos, n uint64) uint64 {
		a, pos, n = w.extend(a), pos&0xFF, min(n&0xFF, 64)
		if n == 0 {
			return 0
		}
		return width{uint8(64 - n), w.signed}.extend(pick(w.signed, uint64(int64(a)>>pos), a>>pos))
	}), t, t, b32, b32)
}

func insertField(d *decoder) exec {
	t := d.dataType("b32 b64")
	d.arity(5)
	o := d.Operands
	dst, field, base, pos, size := d.dest(o[0], t), d.source(o[1], t), d.source(o[2], t), d.source(o[3], b32), d.source(o[4], b32)
	return func(w *warp, m mask) {
		r := w.regs
		for l := range m.lanes() {
			at := uint8(r[pos][l])
			inside := (uint64(1)<<uint8(r[size][l]) - 1) << at
			r[dst][l] = r[base][l]&^inside | r[field][l]<<at&inside
		}
	}
}

func permute(d *decoder) exec {
	return d.computeAlike(lanewise(func(a, b, selectors uint64) (x uint64) {
		for i := range 4 {
			s := selectors >> (4 * i)
			chosen := uint8(concat(b, a) >> (s & 7 * 8))
			if s&8 != 0 {
				chosen = uint8(int8(chosen) >> 7)
			}
			x |= uint64(chosen) << (8 * i)
		}
		return x
	}), d.dataType("b32"), 3)
}
