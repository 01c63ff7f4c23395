package rows

import (
	"context"
	"time"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var launchFamily = family{
	prefix: "launch/",
	rows:   []string{"empty"},
	parse:  only("empty", launchEmpty),
	method: "The host's time for one `launch.Run` of an empty kernel, beside a C function that calls `cuLaunchKernel` " +
		"in a loop, in the same process. Batches of 10,000 launches alternate; the wait after each is not timed. " +
		"The difference is about the same on every host, so the ratio is lower where the driver is faster.",
}

const launchesPerBatch = 10_000

var emptyKernel = ptx.Define("empty", func(*ptx.Builder) {})

func launchEmpty(e *env) (figures, error) {
	gpu, err := e.peerGPU()
	if err != nil {
		return figures{}, err
	}
	loop, err := gpu.Launcher()
	if err != nil {
		return figures{}, err
	}
	theirs := func() (measure.Micros, error) {
		taken, err := loop(launchesPerBatch)
		return measure.Per(taken, launchesPerBatch), err
	}
	times, err := measure.Interleave(2, 21, ourLaunches(e.gpu.Stream(), launchesPerBatch), theirs)
	if err != nil {
		return figures{}, err
	}
	return figures{ours: times[0], peer: times[1], peerName: "cuLaunchKernel from C"}, nil
}

func ourLaunches(s *driver.Stream, count int) measure.Batch {
	oneThread := launch.Grid(1).Block(1)
	return func() (measure.Micros, error) {
		start := time.Now()
		for range count {
			if err := launch.Run(s, emptyKernel, oneThread); err != nil {
				return 0, err
			}
		}
		return measure.Per(time.Since(start), count), s.Wait(context.Background())
	}
}
