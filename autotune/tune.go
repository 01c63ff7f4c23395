package autotune

import (
	"context"
	"fmt"

	"github.com/oxicuda-go/oxicuda/autotune/internal/store"
	"github.com/oxicuda-go/oxicuda/driver"
)

// Trial says how to try a candidate. Its functions use the stream that is being
// tuned on, and are called one at a time.
type Trial[C comparable] struct {
	// Prepare, if set, resets what the [Sandbox] does not, before each checked run.
	Prepare func() error
	// Run enqueues the operation once, and does not wait. An error leaves the
	// candidate out.
	Run func(config C) error
	// Check looks at the result of exactly one run. An error leaves the candidate out.
	Check func() error
}

// Tune finds the fastest correct candidate for a key, and stores it for
// [Op.Lookup]. It calls setup once, to take the buffers that candidates write
// from a sandbox. It then runs and checks each candidate, and times those that
// pass. Of candidates within 1% of the fastest, the earliest wins, so list the
// default first. Other work on the device spoils the timings.
//
// If no candidate works, the error matches [ErrNoCandidate], and is the only one
// that comes with a report. Tuning also ends, storing nothing, if ctx does or
// the device faults. A choice that cannot be saved is not an error: see
// [Report.SaveErr].
func (op *Op[K, C]) Tune(ctx context.Context, s *driver.Stream, key K, candidates []C,
	setup func(*Sandbox) (Trial[C], error), opts ...Option,
) (*Report, error) {
	report, err := op.tune(ctx, s, key, candidates, setup, opts)
	if err != nil {
		err = &driver.Error{Op: fmt.Sprintf("autotune %s %+v", op.name, key), Err: err}
	}
	return report, err
}

func (op *Op[K, C]) tune(ctx context.Context, s *driver.Stream, key K, candidates []C,
	setup func(*Sandbox) (Trial[C], error), opts []Option,
) (*Report, error) {
	o, err := configure(s, opts)
	if err != nil {
		return nil, err
	}
	if len(candidates) == 0 || setup == nil {
		return nil, fmt.Errorf("%w: give at least one candidate, and a setup function", driver.ErrInvalid)
	}
	storedKey, err := marshal(key)
	if err != nil {
		return nil, err
	}
	report := &Report{Op: op.name, Key: fmt.Sprintf("%+v", key), Results: make([]Result, len(candidates))}
	stored := make([][]byte, len(candidates))
	for i, c := range candidates {
		report.Results[i].Config = fmt.Sprintf("%+v", c)
		if stored[i], err = marshal(c); err != nil {
			return nil, err
		}
	}

	track := &deviceTrack[C]{Sandbox: Sandbox{stream: s}, candidates: candidates}
	defer track.close()
	if err := track.open(setup); err != nil {
		return nil, err
	}
	if err := race(ctx, track, report.Results, o); err != nil {
		return nil, err
	}
	if report.Best = winner(report.Results); report.Best < 0 {
		first := report.Results[0]
		return report, fmt.Errorf("%w; the first of %d, %s, gave: %w", ErrNoCandidate, len(candidates), first.Config, first.Err)
	}
	choice := store.Choice{Op: op.name, Version: op.version, Key: storedKey, Config: stored[report.Best]}
	report.SaveErr = store.For(identify(s.Context())).Add(ctx, choice)
	return report, nil
}

func configure(s *driver.Stream, opts []Option) (options, error) {
	if err := s.Err(); err != nil {
		return options{}, err
	}
	o := options{rounds: 9, batched: true}
	if s.Context().Device().Software {
		// Its timings are slow to take, and say little about any GPU.
		o = options{rounds: 1}
	}
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	if o.rounds < 1 {
		return o, fmt.Errorf("%w: %d rounds; give WithRounds at least 1", driver.ErrInvalid, o.rounds)
	}
	return o, nil
}
