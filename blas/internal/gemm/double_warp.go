package gemm

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// doubleWarp multiplies one warp's part of a tile on the float64 tensor cores.
//
// A step is a series of turns. In each, a strip of 16 rows of A meets all the
// warp's columns of B, over the depth of one instruction. Every turn first reads
// what the next one needs, even across steps, so no product waits for shared memory.
type doubleWarp struct {
	k              *ptx.Builder
	a, b           fragments
	strips, eights int // 16 rows each, and 8 columns each
	fours, turns   int // of K in an instruction; in a step

	sums         []ptx.Var[float64] // four for each eight of each strip, laid out as for [ptx.MMA]
	nextA, nextB []ptx.Var[float64] // the operands of a step's first turn
}

// newDoubleWarp starts a tile, with sums of zero.
func newDoubleWarp(k *ptx.Builder, a, b fragments, rows, cols, depth, instructionDepth int) *doubleWarp {
	w := &doubleWarp{k: k, a: a, b: b, strips: rows / 16, eights: cols / 8, fours: instructionDepth / 4}
	w.turns = w.strips * depth / instructionDepth
	w.sums, w.nextA, w.nextB = zeros[float64](k, 4*w.strips*w.eights), zeros[float64](k, 2*w.fours), zeros[float64](k, w.eights*w.fours)
	return w
}

func (w *doubleWarp) readA(slot ptx.Int, turn int) []ptx.Val[float64] {
	values := make([]ptx.Val[float64], 2*w.fours)
	for i := range values {
		values[i] = w.a.at(slot, turn%w.strips*2+i%2, turn/w.strips*w.fours+i/2)
	}
	return values
}

func (w *doubleWarp) readB(slot ptx.Int, turn int) []ptx.Val[float64] {
	values := make([]ptx.Val[float64], w.eights*w.fours)
	for i := range values {
		values[i] = w.b.at(slot, i/w.fours, turn/w.strips*w.fours+i%w.fours)
	}
	return values
}

// open reads the operands of a slot's first turn.
func (w *doubleWarp) open(slot ptx.Int) {
	setDoubles(w.nextA, w.readA(slot, 0))
	setDoubles(w.nextB, w.readB(slot, 0))
}

// step multiplies the open slot, and spreads the chores among its first turns.
// When it has read all of the slot it calls leave, which opens the next one.
func (w *doubleWarp) step(slot ptx.Int, chores []func(), leave func()) {
	a, b := getDoubles(w.nextA), getDoubles(w.nextB)
	each := kit.CeilDiv(len(chores), w.turns/2)
	for turn := range w.turns - 1 {
		nextA, nextB := w.readA(slot, turn+1), b
		if (turn+1)%w.strips == 0 {
			nextB = w.readB(slot, turn+1)
		}
		w.multiply(turn, a, b)
		for i := turn * each; i < min((turn+1)*each, len(chores)); i++ {
			chores[i]()
		}
		a, b = nextA, nextB
	}
	leave()
	w.multiply(w.turns-1, a, b)
}

func (w *doubleWarp) multiply(turn int, a, b []ptx.Val[float64]) {
	for j := range w.eights {
		sums := w.sums[4*(turn%w.strips*w.eights+j):][:4]
		next := ptx.MMAFloat64(a, b[j*w.fours:][:w.fours], [4]ptx.Val[float64](getDoubles(sums)))
		setDoubles(sums, next[:])
	}
}

// runs returns the lane's sums, the first of which is at (row, col).
func (w *doubleWarp) runs(row, col ptx.Int) (runs []run) {
	for i := range 2 * w.strips {
		for j := range w.eights {
			runs = append(runs, run{row.AddC(8 * i), col.AddC(8 * j), valuesOf(w.sums[4*(i/2*w.eights+j)+i%2*2:][:2]...)})
		}
	}
	return runs
}

func getDoubles(vars []ptx.Var[float64]) []ptx.Val[float64] {
	values := make([]ptx.Val[float64], len(vars))
	for i, v := range vars {
		values[i] = v.Get()
	}
	return values
}

func setDoubles(vars []ptx.Var[float64], values []ptx.Val[float64]) {
	for i, v := range vars {
		v.Set(values[i])
	}
}
