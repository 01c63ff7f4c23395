// Package schedule batches requests into steps, and gives them pages. It knows no device.
//
// Steps run in the order in which they are made. So a page or a slot is free, and a page's
// tokens can be shared, as soon as the step that makes it so is planned.
//
// Each running sequence has a slot: a row on the device, where each token that is chosen
// for it is kept by position. A later step names such a token as [Chosen], and so can be
// enqueued before the host has seen it.
package schedule

// Chosen stands for the token that the device last chose for a position of a slot.
const Chosen = -1

// Sampling says how tokens are chosen. Given the logits and the earlier tokens, the choice
// depends only on this and the position.
type Sampling struct {
	Temperature float32 // zero is greedy
	TopK        int     // zero is no limit
	TopP        float32 // one is no limit
	Penalty     float32 // one is none
	Seed        uint64
}

// Step is what the device does between two looks by the host. It shares nothing that changes.
type Step struct {
	// Histories are written to their slots first.
	Histories []History
	// Passes are those of the draft model, if there is one, and last that of the target.
	Passes []Pass

	draws []draw
}

// History is the tokens that a sequence has when it takes a slot. Only a penalty needs them.
type History struct {
	Slot   int
	Tokens []int32
}

// Pass is one forward pass.
type Pass []Run

// Run is a sequence's part in a pass.
type Run struct {
	Slot   int
	Start  int     // the position of the first token
	Tokens []int32 // each may be Chosen
	Pages  []int32 // from position zero; -1 has left the window
	// After each of the last Choices tokens, the next is chosen. They go to the slot,
	// and to the step's results from the index Result on.
	Choices, Result int
	Sampling
}

// draw is where a sequence's results are: the target's guesses+1 choices, and then the draft's guesses.
type draw struct {
	*Sequence
	result, guesses int
}

// Results returns how many tokens the step chooses.
func (s *Step) Results() int {
	if len(s.draws) == 0 {
		return 0
	}
	last := s.draws[len(s.draws)-1]
	return last.result + 2*last.guesses + 1
}
