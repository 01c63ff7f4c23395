package emu

import (
	"cmp"
	"slices"
)

// Compilers emit thousands of short-lived registers. Letting those whose lives
// do not overlap share a slot keeps a warp's registers in the cache.

// basicBlock is a run of statements that is entered only at its start.
type basicBlock struct {
	first, last int
	preds       []*basicBlock
	// The last life that was found to be set in, and to be live into, the block.
	sets, liveIn *life
}

// life is the span of statements over which a register may hold a value.
type life struct {
	sym         *symbol
	first, last int
	setIn       []*basicBlock // blocks that always write it
	usedIn      []*basicBlock // blocks that read it before that
}

func (l *life) cover(pc int) { l.first, l.last = min(l.first, pc), max(l.last, pc) }

// assignSlots gives each register a slot. It returns their number, and those
// that may be read before they are written.
func assignSlots(body []statement) (count int, unset []slot) {
	blocks := basicBlocks(body)
	lives := collectLives(body, blocks)
	var fromEntry []*symbol
	for _, l := range lives {
		l.spread()
		if l.sym.accumulator || l.sym.fragment { // a wgmma outlives its statement
			l.first, l.last = 0, len(body)
		}
		if blocks[0].liveIn == l {
			fromEntry = append(fromEntry, l.sym)
		}
	}
	count = packLives(lives)
	for _, sym := range fromEntry {
		unset = append(unset, sym.slot)
	}
	return count, unset
}

// target returns where a branch goes.
func (s *statement) target() (pc int, ok bool) {
	if s.opcode != "bra" || len(s.Operands) != 1 {
		return 0, false
	}
	sym := s.scope.lookup(s.Operands[0].Name)
	if sym == nil || sym.decl != nil {
		return 0, false
	}
	return sym.pc, true
}

func (s *statement) transfers() bool {
	return s.opcode == "bra" || s.opcode == "ret" || s.opcode == "exit"
}

func basicBlocks(body []statement) (blocks []*basicBlock) {
	starts := make([]*basicBlock, len(body)+1)
	starts[0] = &basicBlock{}
	for pc := range body {
		if to, ok := body[pc].target(); ok {
			starts[to] = &basicBlock{first: to}
		}
		if body[pc].transfers() {
			starts[pc+1] = &basicBlock{first: pc + 1}
		}
	}
	for pc := range body {
		if starts[pc] != nil {
			blocks = append(blocks, starts[pc])
		}
		b, s := blocks[len(blocks)-1], &body[pc]
		b.last = pc
		if to, ok := s.target(); ok {
			starts[to].preds = append(starts[to].preds, b)
		}
		if next := starts[pc+1]; next != nil && (s.Guard != nil || !s.transfers()) {
			next.preds = append(next.preds, b)
		}
	}
	return blocks
}

func collectLives(body []statement, blocks []*basicBlock) (lives []*life) {
	bySymbol := map[*symbol]*life{}
	mention := func(sym *symbol, pc int) *life {
		l := bySymbol[sym]
		if l == nil {
			l = &life{sym: sym, first: pc}
			bySymbol[sym], lives = l, append(lives, l)
		}
		l.cover(pc)
		return l
	}
	endsWith := func(list []*basicBlock, b *basicBlock) bool { return len(list) > 0 && list[len(list)-1] == b }
	for _, b := range blocks {
		for pc := b.first; pc <= b.last; pc++ {
			for _, sym := range body[pc].reads {
				if l := mention(sym, pc); !endsWith(l.setIn, b) && !endsWith(l.usedIn, b) {
					l.usedIn = append(l.usedIn, b)
				}
			}
			for _, sym := range body[pc].writes {
				if l := mention(sym, pc); body[pc].Guard == nil && !endsWith(l.setIn, b) {
					l.setIn = append(l.setIn, b)
				}
			}
		}
	}
	return lives
}

// spread extends the life backwards from its uses, along every path to a write.
func (l *life) spread() {
	for _, b := range l.setIn {
		b.sets = l
	}
	for work := l.usedIn; len(work) > 0; {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		if b.liveIn == l {
			continue
		}
		b.liveIn = l
		l.cover(b.first)
		for _, p := range b.preds {
			l.cover(p.last)
			if p.sets != l {
				work = append(work, p)
			}
		}
	}
}

// packLives assigns slots in one scan, and returns how many it took.
func packLives(lives []*life) (count int) {
	ending := slices.Clone(lives)
	slices.SortStableFunc(lives, func(a, b *life) int { return cmp.Compare(a.first, b.first) })
	slices.SortStableFunc(ending, func(a, b *life) int { return cmp.Compare(a.last, b.last) })
	var free []slot
	for _, l := range lives {
		for ; ending[0].last < l.first; ending = ending[1:] {
			free = append(free, ending[0].sym.slot)
		}
		if n := len(free); n > 0 {
			l.sym.slot, free = free[n-1], free[:n-1]
		} else {
			l.sym.slot = slot(count)
			count++
		}
	}
	return count
}
