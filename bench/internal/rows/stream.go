package rows

import (
	"errors"
	"time"

	"github.com/oxicuda-go/oxicuda/driver"
)

// timedStream is our side's measure.Stream.
type timedStream struct {
	*driver.Stream
	start, stop *driver.Event
}

func newTimedStream(gpu *driver.Context) (timedStream, error) {
	start, err1 := gpu.NewTimedEvent()
	stop, err2 := gpu.NewTimedEvent()
	return timedStream{gpu.Stream(), start, stop}, errors.Join(err1, err2)
}

func (s timedStream) Hold(gate <-chan struct{}) error { return s.Call(func() { <-gate }) }
func (s timedStream) Start() error                    { return s.Record(s.start) }
func (s timedStream) Stop() error                     { return s.Record(s.stop) }

// Elapsed spins as the peer's wait does, so the GPU rests no longer after our batches than after its.
func (s timedStream) Elapsed() (time.Duration, error) {
	for {
		done, err := s.stop.Done()
		if err != nil {
			return 0, err
		}
		if done {
			return s.stop.Since(s.start)
		}
	}
}
