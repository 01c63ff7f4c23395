package host

import "slices"

// freeList holds the unused ranges of a block, in order. No two touch.
type freeList []gap

type gap struct{ offset, size int }

// take removes size bytes from the smallest gap that has them.
func (l *freeList) take(size int) (offset int, ok bool) {
	gaps, found := *l, -1
	for i, g := range gaps {
		if g.size >= size && (found < 0 || g.size < gaps[found].size) {
			found = i
		}
	}
	if found < 0 {
		return 0, false
	}
	g := gaps[found]
	if gaps[found] = (gap{g.offset + size, g.size - size}); g.size == size {
		*l = slices.Delete(gaps, found, found+1)
	}
	return g.offset, true
}

// put adds a range, and joins it to its neighbours.
func (l *freeList) put(offset, size int) {
	gaps := *l
	from, _ := slices.BinarySearchFunc(gaps, offset, func(g gap, offset int) int { return g.offset - offset })
	to := from
	if to < len(gaps) && gaps[to].offset == offset+size {
		size += gaps[to].size
		to++
	}
	if from > 0 && gaps[from-1].offset+gaps[from-1].size == offset {
		from--
		offset, size = gaps[from].offset, gaps[from].size+size
	}
	*l = slices.Replace(gaps, from, to, gap{offset, size})
}
