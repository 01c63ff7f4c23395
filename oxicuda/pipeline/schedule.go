package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Step is one stage's forward or backward pass over one micro-batch.
type Step struct {
	_            struct{}
	Stage, Batch int
	Backward     bool
}

// String returns the direction, the stage and the micro-batch, as in "F0.3" or "B1.0".
func (s Step) String() string {
	if s.Backward {
		return fmt.Sprintf("B%d.%d", s.Stage, s.Batch)
	}
	return fmt.Sprintf("F%d.%d", s.Stage, s.Batch)
}

// Schedule lists the steps of each device, in order. It has every stage's two passes over
// every micro-batch once, and each stage on one device. A device holds the activations of
// a forward step until the matching backward step.
//
// The functions that make one return nil unless their arguments are positive. [New] checks
// any schedule, so one may also be written out.
type Schedule [][]Step

// GPipe has one stage on each device, which runs every forward step and then every backward
// step. So it holds the activations of all the micro-batches.
func GPipe(devices, batches int) Schedule {
	return alternate(devices, 1, batches, func(int) int { return batches })
}

// OneFOneB is as quick as [GPipe], but alternates forward and backward steps. Device d holds
// the activations of at most devices-d micro-batches, however many there are.
func OneFOneB(devices, batches int) Schedule {
	return alternate(devices, 1, batches, func(d int) int { return devices - d - 1 })
}

// Interleaved has several stages, or chunks, on each device: stage s is on device s%devices.
// When batches is a multiple of devices, that divides the idle time of [OneFOneB] by chunks, for
// more copies. Device d holds the activations of at most (chunks+1)·devices - 2d - 1 steps.
func Interleaved(devices, chunks, batches int) Schedule {
	return alternate(devices, chunks, batches, func(d int) int { return 2*(devices-d-1) + (chunks-1)*devices })
}

// alternate has each device run some forward steps ahead, and then one of each kind in turn.
// Micro-batches go through its chunks in groups, as many as there are devices. The last group
// is filled out with imaginary ones, since leaving steps out of a schedule cannot block it.
func alternate(devices, chunks, batches int, ahead func(device int) int) Schedule {
	if devices < 1 || chunks < 1 || batches < 1 {
		return nil
	}
	schedule := make(Schedule, devices)
	steps := (batches + devices - 1) / devices * devices * chunks
	for d := range schedule {
		add := func(i int, backward bool) {
			chunk, batch := i/devices%chunks, i/(devices*chunks)*devices+i%devices
			if backward {
				chunk = chunks - 1 - chunk
			}
			if i >= 0 && batch < batches {
				schedule[d] = append(schedule[d], Step{Stage: chunk*devices + d, Batch: batch, Backward: backward})
			}
		}
		for i := range steps + ahead(d) {
			add(i, false)
			add(i-ahead(d), true)
		}
	}
	return schedule
}

// batches checks that the schedule has each step of that many stages once, and counts its micro-batches.
func (schedule Schedule) batches(stages int) (n int, err error) {
	seen, homes := map[Step]bool{}, map[int]int{}
	for d, steps := range schedule {
		for _, s := range steps {
			switch home, placed := homes[s.Stage]; {
			case s.Stage < 0 || s.Stage >= stages || s.Batch < 0:
				return 0, nd.Invalid("the schedule has the step %v, and there are %d stages", s, stages)
			case seen[s]:
				return 0, nd.Invalid("the schedule has the step %v twice", s)
			case placed && home != d:
				return 0, nd.Invalid("the schedule has stage %d on both device %d and device %d", s.Stage, home, d)
			}
			seen[s], homes[s.Stage], n = true, d, max(n, s.Batch)
		}
	}
	if len(seen) == 0 {
		return 0, nd.Invalid("the schedule is empty; make it for at least one device, chunk and micro-batch")
	}
	for batch := 0; batch <= n; batch++ {
		for i := range 2 * stages {
			if s := (Step{Stage: i / 2, Batch: batch, Backward: i%2 == 1}); !seen[s] {
				return 0, nd.Invalid("the schedule lacks the step %v, and there are %d stages", s, stages)
			}
		}
	}
	return n + 1, nil
}

// needs returns the step whose result s takes, if there is one.
func (s Step) needs(stages int) (Step, bool) {
	switch {
	case !s.Backward:
		s.Stage--
	case s.Stage == stages-1:
		s.Backward = false
	default:
		s.Stage++
	}
	return s, s.Stage >= 0
}

// merged returns all the steps in the order that they would start in, if a backward step
// took twice as long as a forward one. Enqueued so, no device waits long for its next.
func (schedule Schedule) merged(stages int) ([]Step, error) {
	var order []Step
	left, clocks := slices.Clone(schedule), make([]int, len(schedule))
	starts, ends := map[Step]int{}, map[Step]int{}
	for before := -1; before < len(order); {
		before = len(order)
		for d := range left {
			for ; len(left[d]) > 0; left[d] = left[d][1:] {
				s := left[d][0]
				need, waits := s.needs(stages)
				if waits && ends[need] == 0 {
					break
				}
				starts[s] = max(clocks[d], ends[need])
				if clocks[d] = starts[s] + 1; s.Backward {
					clocks[d]++
				}
				order, ends[s] = append(order, s), clocks[d]
			}
		}
	}
	for d, steps := range left {
		if len(steps) > 0 {
			need, _ := steps[0].needs(stages)
			return nil, nd.Invalid("the schedule cannot finish: on device %d, %v waits for ever for %v", d, steps[0], need)
		}
	}
	slices.SortStableFunc(order, func(a, b Step) int { return cmp.Compare(starts[a], starts[b]) })
	return order, nil
}
