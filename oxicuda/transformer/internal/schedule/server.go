package schedule

import (
	"context"
	"slices"
	"sync"
)

// Device runs steps in order. One goroutine uses it at a time.
type Device interface {
	// Start enqueues a step. The function waits for its results, which are valid until the next Start.
	Start(*Step) (wait func() ([]int32, error), err error)
}

// Server feeds a device with the requests of any number of goroutines. It has a goroutine
// of its own while there is work, which never waits for a reader.
type Server struct {
	device Device
	worker sync.WaitGroup

	mu        sync.Mutex
	scheduler *scheduler
	working   bool
	closed    error
}

// NewServer returns an idle server.
func NewServer(device Device, c Config) *Server {
	return &Server{device: device, scheduler: newScheduler(c)}
}

// Progress is what a request has come to.
type Progress struct {
	Tokens []int32 // all that follow the prompt; not to be changed
	Reused int     // tokens of the prompt that were found in the cache
	Done   bool    // the last of the tokens ends the request
}

// Serve runs a request, and calls report whenever it has more tokens, until that returns false.
// When it returns, or ctx ends, the request holds nothing.
func (s *Server) Serve(ctx context.Context, r Request, report func(Progress) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	q, err := s.add(r)
	if err != nil {
		return err
	}
	cancel := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.scheduler.end(q, ctx.Err())
	}
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	for reported := 0; ; {
		<-q.changed
		s.mu.Lock()
		p, err := Progress{q.tokens[len(r.Prompt):], q.reused, q.done && q.err == nil}, q.err
		s.mu.Unlock()
		if len(p.Tokens) > reported && !report(p) {
			return nil
		}
		if reported = len(p.Tokens); p.Done || err != nil {
			return err
		}
	}
}

func (s *Server) add(r Request) (*Sequence, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed != nil {
		return nil, s.closed
	}
	if !s.working {
		s.working = true
		s.worker.Go(s.work)
	}
	return s.scheduler.add(r), nil
}

// work runs steps until there are none. It holds the lock except while it uses the device.
func (s *Server) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var waits []func() ([]int32, error)
	for {
		var err error
		if step := s.scheduler.next(); step != nil {
			s.mu.Unlock()
			waits = append(waits, nil)
			waits[len(waits)-1], err = s.device.Start(step)
			s.mu.Lock()
		} else if len(waits) > 0 {
			s.mu.Unlock()
			var results []int32
			results, err = waits[0]()
			waits = slices.Delete(waits, 0, 1)
			s.mu.Lock()
			if err == nil {
				s.scheduler.finish(results)
			}
		} else {
			s.working = false
			return
		}
		if err != nil {
			s.scheduler.fail(err)
			waits = nil
		}
	}
}

// Stats returns the present state.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scheduler.stats()
}

// Close ends every request, and all later ones, with an error. It returns once the device is no longer used.
func (s *Server) Close(err error) {
	s.mu.Lock()
	s.closed = err
	for _, q := range slices.Concat(s.scheduler.running, s.scheduler.waiting) {
		s.scheduler.end(q, err)
	}
	s.mu.Unlock()
	s.worker.Wait()
}
