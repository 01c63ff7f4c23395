package autotune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oxicuda-go/oxicuda/driver"
)

// deviceTrack runs candidates on a stream.
type deviceTrack[C comparable] struct {
	Sandbox
	trial      Trial[C]
	candidates []C
	start, end *driver.Event
}

// open readies the track. Even after an error, close frees what it made.
func (t *deviceTrack[C]) open(setup func(*Sandbox) (Trial[C], error)) (err error) {
	if t.trial, err = setup(&t.Sandbox); err != nil {
		return err
	}
	if t.trial.Run == nil || t.trial.Check == nil {
		return fmt.Errorf("%w: the trial needs both Run and Check", driver.ErrInvalid)
	}
	for _, event := range []**driver.Event{&t.start, &t.end} {
		if *event, err = t.stream.Context().NewTimedEvent(); err != nil {
			return err
		}
		t.owned = append(t.owned, *event)
	}
	return nil
}

func (t *deviceTrack[C]) check(ctx context.Context, i int) error {
	err := t.reset()
	if err == nil && t.trial.Prepare != nil {
		err = t.trial.Prepare()
	}
	if err != nil {
		return err
	}
	if err := t.trial.Run(t.candidates[i]); err != nil {
		return t.blame(ctx, err)
	}
	if err := t.stream.Wait(ctx); err != nil {
		return err
	}
	if err := t.trial.Check(); err != nil {
		return t.blame(ctx, fmt.Errorf("%w: %w", ErrWrongResult, err))
	}
	return nil
}

func (t *deviceTrack[C]) time(ctx context.Context, i, runs int) (time.Duration, error) {
	if err := errors.Join(t.reset(), t.stream.Record(t.start)); err != nil {
		return 0, err
	}
	for range runs {
		if err := t.trial.Run(t.candidates[i]); err != nil {
			return 0, t.blame(ctx, err)
		}
	}
	if err := t.stream.Record(t.end); err != nil {
		return 0, err
	}
	if err := t.end.Wait(ctx); err != nil {
		return 0, err
	}
	return t.end.Since(t.start)
}

// blame makes err the candidate's own, unless no other candidate could run either.
func (t *deviceTrack[C]) blame(ctx context.Context, err error) error {
	if fatal := t.stream.Wait(ctx); fatal != nil {
		return fatal
	}
	return candidateError{err}
}
