package emu

// collective decodes the member mask, which is the last of n operands. It runs f
// for each group of lanes that name one mask, once all its members have come.
func (d *decoder) collective(n int, point meetingPoint, f exec) exec {
	d.required("sync")
	d.arity(n)
	src := d.source(d.Operands[n-1], b32)
	return func(w *warp, m mask) {
		for masks := w.regs[src]; m != 0; {
			members, group := mask(masks[m.first()]), mask(0)
			for l := range m.lanes() {
				group |= mask(bit(mask(masks[l]) == members)) << l
			}
			if strangers := group &^ members; strangers != 0 {
				w.faultf(Illegal, strangers.first(), "the lane is not in its member mask %#08x", uint32(members))
			}
			m &^= group
			if group = w.gather(group, members, point); group != 0 {
				f(w, group)
			}
		}
	}
}

func shuffle(d *decoder) exec {
	mode := d.required("up down bfly idx")
	d.required("b32")
	o, p := d.pair(d.operand(0))
	dst, src, lane, limits := d.dest(o, b32), d.source(d.operand(1), b32), d.source(d.operand(2), b32), d.source(d.operand(3), b32)
	return d.collective(5, sameInstruction, func(w *warp, m mask) {
		var valid mask
		for l := range m.lanes() {
			from, ok := shuffleSource(mode, l, int(w.regs[lane][l]&31), int(w.regs[limits][l]&0x1F1F))
			valid |= mask(bit(ok)) << l
			w.scratch[l] = pick(m.has(from), w.regs[src][from], 1<<64-1) // an absent lane gives poison
		}
		w.regs[dst].blend(m, &w.scratch)
		w.setPredicate(p, m, valid)
	})
}

func shuffleSource(mode string, lane, b, limits int) (from int, ok bool) {
	segment := limits >> 8
	bound := lane&segment | limits&31&^segment
	switch mode {
	case "up":
		from = lane - b
	case "down":
		from = lane + b
	case "bfly":
		from = lane ^ b
	default:
		from = lane&segment | b&^segment
	}
	if ok = from <= bound; mode == "up" {
		ok = from >= bound
	}
	if !ok {
		from = lane
	}
	return from, ok
}

func vote(d *decoder) exec {
	mode, p := d.required("all any uni ballot"), d.predicate(d.operand(1))
	if mode == "ballot" {
		dst := d.dest(d.Operands[0], d.dataType("b32"))
		return d.collective(3, sameInstruction, func(w *warp, g mask) { w.regs[dst].fill(g, uint64(g&w.test(p))) })
	}
	d.required("pred")
	dst := d.destPredicate(d.Operands[0])
	return d.collective(3, sameInstruction, func(w *warp, g mask) {
		yes := g & w.test(p)
		holds := yes == g || mode == "any" && yes != 0 || mode == "uni" && yes == 0
		w.setPredicate(dst, g, -mask(bit(holds)))
	})
}

func match(d *decoder) exec {
	all, t := d.required("any all") == "all", d.dataType("b32 b64")
	o, p := d.pair(d.operand(0))
	dst, src, width := d.dest(o, b32), d.source(d.operand(1), t), t.width()
	return d.collective(3, sameInstruction, func(w *warp, g mask) {
		values := *w.regs[src]
		for l := range g.lanes() {
			var same mask
			for other := range g.lanes() {
				same |= mask(bit(width.key(values[l]) == width.key(values[other]))) << other
			}
			w.regs[dst][l] = pick(all && same != g, 0, uint64(same))
			w.setPredicate(p, laneMask(l), -mask(bit(same == g)))
		}
	})
}

func redux(d *decoder) exec {
	d.needs(80)
	op := d.combiner(d.required("add min max and or xor"), d.dataType("u32 s32 b32"), genericSpace)
	dst, src := d.dest(d.operand(0), b32), d.source(d.operand(1), b32)
	return d.collective(3, sameInstruction, func(w *warp, g mask) {
		x := w.regs[src][g.first()]
		for l := range (g & (g - 1)).lanes() {
			x = op(x, w.regs[src][l], 0)
		}
		w.regs[dst].fill(g, x)
	})
}

func activemask(d *decoder) exec {
	d.arity(1)
	dst := d.dest(d.Operands[0], d.dataType("b32"))
	return func(w *warp, m mask) { w.regs[dst].fill(m, uint64(m)) }
}

func elect(d *decoder) exec {
	d.needs(90)
	o, p := d.pair(d.operand(0))
	dst := d.dest(o, b32)
	return d.collective(2, sameInstruction, func(w *warp, g mask) {
		w.regs[dst].fill(g, uint64(g.first()))
		w.setPredicate(p, g, laneMask(g.first()))
	})
}
