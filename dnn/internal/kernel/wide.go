package kernel

import "github.com/oxicuda-go/oxicuda/ptx"

// NewWord declares a parameter, whose argument comes from [Call.AddWords].
func NewWord(k *ptx.Builder) Word { return ptx.Bitcast[uint32](ptx.Param[ptx.Val[int32]](k)) }

// AddWords adds words. They go as int32, which an int holds on any host.
func (c Call) AddWords(words ...uint32) {
	for _, w := range words {
		c.AddInts(int(int32(w)))
	}
}

// Wide is an unsigned 64-bit number that needs no 64-bit type.
type Wide struct{ Lo, Hi Word }

// NewWide declares a parameter, whose argument comes from [Call.AddWides].
func NewWide(k *ptx.Builder) Wide { return Wide{NewWord(k), NewWord(k)} }

// AddWides adds 64-bit numbers.
func (c Call) AddWides(numbers ...uint64) {
	for _, n := range numbers {
		c.AddWords(uint32(n), uint32(n>>32))
	}
}

// Add returns a + b, which wraps.
func (a Wide) Add(b Wide) Wide {
	lo, hi := a.Lo.Add(b.Lo), a.Hi.Add(b.Hi)
	return Wide{lo, ptx.Select(lo.Lt(a.Lo), hi.AddC(1), hi)}
}
