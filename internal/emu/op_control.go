package emu

func branch(d *decoder) exec {
	d.optional("uni")
	d.arity(1)
	to, ok := d.target()
	if !ok {
		d.failf("%s is not a label in scope", d.Operands[0].Name)
	}
	return func(w *warp, m mask) { w.jump(m, to) }
}

func exit(d *decoder) exec {
	d.optional("uni")
	d.arity(0)
	return (*warp).exit
}

func trap(d *decoder) exec {
	d.arity(0)
	return func(w *warp, m mask) { w.faultf(Trap, m.first(), "the kernel aborted") }
}

// nanosleep takes no time, but marks its loop as one that waits for other threads.
func nanosleep(d *decoder) exec {
	d.arity(1)
	d.source(d.Operands[0], d.dataType("u32"))
	return func(w *warp, _ mask) {
		if w.poll.next == 0 {
			w.poll.next = w.pc
		}
	}
}

// setmaxnreg has no effect, as registers are not scarce.
func setmaxnreg(d *decoder) exec {
	d.needsWarpgroups()
	d.required("inc dec")
	d.syncAligned()
	d.required("u32")
	d.arity(1)
	if d.immediate(d.Operands[0], 24, 256)%8 != 0 {
		d.failf("the count must be a multiple of 8")
	}
	return nothing
}

// griddepcontrol has no effect, as a launch starts only after those it depends on have ended.
func griddepcontrol(d *decoder) exec {
	d.needs(90)
	d.required("launch_dependents wait")
	d.arity(0)
	return nothing
}
