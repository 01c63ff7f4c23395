package backendtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend"
)

// testConcurrency has goroutines share an input and the rows of an output. Whole numbers keep it exact.
func testConcurrency(r *rig) {
	const workers, rounds, n = 8, 4, 64
	ones, totals := r.inputOf(slices.Repeat([]float64{1}, n), n), r.output(workers, 1)
	work := func(id int) error {
		x, err := backend.From(r, slices.Repeat([]float32{float32(id)}, n))
		if err != nil {
			return err
		}
		for round := range rounds {
			err := r.Binary(backend.Add, x, x, ones.Tensor)
			got, errGet := backend.ToHost[float32](r, x)
			if err := errors.Join(err, errGet, r.Wait(r.t.Context())); err != nil {
				return err
			}
			if want := slices.Repeat([]float32{float32(id + round + 1)}, n); !slices.Equal(got, want) {
				return fmt.Errorf("goroutine %d got %v, want all %v", id, got, want[0])
			}
		}
		return errors.Join(r.Reduce(backend.Sum, totals.Slice(id, id+1).Reshape(), x, 0), r.Free(x))
	}
	var group sync.WaitGroup
	errs := make([]error, workers)
	for id := range workers {
		group.Go(func() { errs[id] = work(id) })
	}
	group.Wait()
	r.ok(errors.Join(errs...))

	// A wait that is given up leaves the work to finish.
	ended, cancel := context.WithCancel(r.t.Context())
	cancel()
	if err := r.Wait(ended); err != nil && !errors.Is(err, context.Canceled) {
		r.t.Errorf("Wait with a cancelled context: %v", err)
	}
	r.check(totals, func(index []int) (float64, float64) { return float64(n * (index[0] + rounds)), 0 })
}
