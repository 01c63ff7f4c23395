package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/pipeline"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

type step = pipeline.Step

// play runs a schedule in ticks, with a step on each device in each. It returns how many that
// took, or -1 if it got stuck, and the most activations that each device held.
func play(schedule pipeline.Schedule, stages int) (ticks int, peaks []int) {
	done, left := map[step]bool{}, slices.Clone(schedule)
	held, peaks := make([]int, len(left)), make([]int, len(left))
	for ; slices.ContainsFunc(left, func(steps []step) bool { return len(steps) > 0 }); ticks++ {
		var now []step
		for d, steps := range left {
			if len(steps) == 0 {
				continue
			}
			switch s := steps[0]; {
			case !s.Backward && (s.Stage == 0 || done[step{Stage: s.Stage - 1, Batch: s.Batch}]):
				held[d]++
			case s.Backward && done[step{Stage: s.Stage, Batch: s.Batch}] && (s.Stage == stages-1 || done[step{Stage: s.Stage + 1, Batch: s.Batch, Backward: true}]):
				held[d]--
			default:
				continue
			}
			now, left[d], peaks[d] = append(now, steps[0]), steps[1:], max(peaks[d], held[d])
		}
		if now == nil {
			return -1, nil
		}
		for _, s := range now {
			done[s] = true
		}
	}
	return ticks, peaks
}

// accepts returns what New says of a schedule for that many stages.
func accepts(e *tensor.Engine, schedule pipeline.Schedule, stages int) error {
	_, err := pipeline.New(schedule, slices.Repeat([]pipeline.Stage{pipeline.Layer(e, (*tensor.Tensor).Detach)}, stages)...)
	return err
}

func TestSchedulesKeepTheirPromises(t *testing.T) {
	e := tensor.NewEngine(gputest.Stream(t))
	for devices := 1; devices <= 6; devices++ {
		for batches := 1; batches <= 13; batches++ {
			check := func(name string, schedule pipeline.Schedule, chunks int, most func(device int) int) {
				name = fmt.Sprintf("%s of %d devices, %d chunks and %d batches", name, devices, chunks, batches)
				require.NoError(t, accepts(e, schedule, devices*chunks), name)
				ticks, peaks := play(schedule, devices*chunks)
				require.Positive(t, ticks, name)
				if chunks == 1 || batches%devices == 0 {
					require.Equal(t, 2*(devices-1), ticks-2*batches*chunks, "idle time in %s", name)
				}
				for d, steps := range schedule {
					require.Len(t, steps, 2*batches*chunks, name)
					require.False(t, slices.ContainsFunc(steps, func(s step) bool { return s.Stage%devices != d }), name)
					require.LessOrEqual(t, peaks[d], most(d), name)
				}
			}
			check("GPipe", pipeline.GPipe(devices, batches), 1, func(int) int { return batches })
			check("OneFOneB", pipeline.OneFOneB(devices, batches), 1, func(d int) int { return devices - d })
			for chunks := 1; chunks <= 3; chunks++ {
				check("Interleaved", pipeline.Interleaved(devices, chunks, batches), chunks, func(d int) int { return (chunks+1)*devices - 2*d - 1 })
			}
		}
	}
}

// shuffled returns a schedule in which some neighbouring steps have changed places.
func shuffled(r *rand.Rand, devices, chunks, batches int) pipeline.Schedule {
	schedule := pipeline.Interleaved(devices, chunks, batches)
	for range 6 {
		steps := schedule[r.IntN(devices)]
		i := r.IntN(len(steps) - 1)
		steps[i], steps[i+1] = steps[i+1], steps[i]
	}
	return schedule
}

func TestNewAcceptsJustTheSchedulesThatFinish(t *testing.T) {
	e, r, finished := tensor.NewEngine(gputest.Stream(t)), rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 300 {
		devices, chunks := 1+r.IntN(4), 1+r.IntN(3)
		schedule := shuffled(r, devices, chunks, 1+r.IntN(8))
		ticks, _ := play(schedule, devices*chunks)
		err := accepts(e, schedule, devices*chunks)
		require.Equal(t, ticks > 0, err == nil, "%v: %v", schedule, err)
		finished[err == nil]++
	}
	assert.Greater(t, min(finished[true], finished[false]), 20)
}

func TestBadSchedules(t *testing.T) {
	e := tensor.NewEngine(gputest.Stream(t))
	forward, backward := step{}, step{Backward: true}
	for want, schedule := range map[string]pipeline.Schedule{
		"is empty":                      pipeline.GPipe(1, 0),
		"F1.0, and there are 1 stages":  pipeline.GPipe(2, 1),
		"F0.0 twice":                    {{forward, backward, forward}},
		"lacks the step B0.0":           {{forward}},
		"lacks the step F0.1":           {{forward, backward, {Batch: 1 << 30}}},
		"on both device 0 and device 1": {{forward}, {backward}},
		"B0.0 waits for ever for F0.0":  {{backward, forward}},
	} {
		err := accepts(e, schedule, 1)
		assert.ErrorIs(t, err, driver.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
