package collective

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// InProcess returns a communicator for each context, whose rank is its place in the list.
// The contexts may be of any devices, and may repeat. It needs no library.
//
// Data moves by [memory.CopyPeer]. Peer access is enabled wherever the devices have it, and stays so.
func InProcess(gpus []*driver.Context, config Config) ([]Communicator, error) {
	const op = "InProcess"
	if len(gpus) == 0 {
		return nil, wrap(op, nd.Invalid("there are no contexts; pass one for each rank"))
	}
	for _, gpu := range gpus {
		if err := config.check(context.Background(), gpu); err != nil {
			return nil, wrap(op, err)
		}
	}
	enablePeerAccess(gpus)
	world, ends := make([]*local, len(gpus)), make([]Communicator, len(gpus))
	for rank, gpu := range gpus {
		l := &local{communicator: newCommunicator(gpu, rank, len(gpus), config), world: world, peers: make([]pair, len(gpus)), closed: make(chan struct{})}
		for i := range l.peers {
			l.peers[i].offers = make(chan offer)
		}
		l.transport = direct{l.communicator, l}
		world[rank], ends[rank] = l, l.communicator
	}
	for _, l := range world {
		context.AfterFunc(l.life, l.spreadFailure)
	}
	return ends, nil
}

// enablePeerAccess opens what links it can. Copies work without them, so a refusal is no error.
func enablePeerAccess(gpus []*driver.Context) {
	for _, gpu := range gpus {
		for _, peer := range gpus {
			if can, _ := gpu.CanAccessPeer(peer); can {
				_ = gpu.EnablePeerAccess(peer)
			}
		}
	}
}

// local links ranks of one process. The two ends of a message meet on the host, and the receiver
// then enqueues the copy. So no stream ever waits for work that is yet to be enqueued.
type local struct {
	*communicator
	world  []*local
	peers  []pair
	closed chan struct{}
}

// pair is what a rank keeps for one peer.
type pair struct {
	offers  chan offer // from the peer
	out, in lane
}

type offer struct {
	message
	lane  *driver.Stream
	taken chan struct{}
}

// lane is a stream for one peer and direction. A copy between devices occupies a stream
// of each, so on the callers' streams all of a collective's copies would go one by one.
type lane struct {
	stream *driver.Stream
	event  *driver.Event
}

// fork makes the lane follow s.
func (l *lane) fork(s *driver.Stream) (err error) {
	if l.stream == nil {
		if l.stream, err = s.Context().NewStreamWith(driver.StreamOptions{Priority: s.Options().Priority}); err != nil {
			return err
		}
		if l.event, err = s.Context().NewEvent(); err != nil {
			return err
		}
	}
	return l.order(s, l.stream)
}

// join makes s follow the lane.
func (l *lane) join(s *driver.Stream) error { return l.order(l.stream, s) }

func (l *lane) order(first, second *driver.Stream) error {
	if err := first.Record(l.event); err != nil {
		return err
	}
	return second.Await(l.event)
}

func (l *lane) close() error {
	if l.stream == nil {
		return nil
	}
	return errors.Join(l.stream.Close(), l.event.Close())
}

func (l *local) send(ctx context.Context, s *driver.Stream, m message) error {
	lane, peer := &l.peers[m.peer].out, l.world[m.peer]
	if m.data.Len() > 0 {
		if err := lane.fork(s); err != nil {
			return err
		}
	}
	o := offer{m, lane.stream, make(chan struct{})}
	select {
	case peer.peers[l.rank].offers <- o:
	case <-peer.closed:
		return errLeft(m.peer)
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-o.taken:
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.data.Len() == 0 {
		return nil
	}
	return lane.join(s)
}

func (l *local) receive(ctx context.Context, s *driver.Stream, m message) error {
	var o offer
	select {
	case o = <-l.peers[m.peer].offers:
	case <-l.world[m.peer].closed:
		return errLeft(m.peer)
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := l.expect(m.signature, o.signature, m.peer); err != nil {
		return err
	}
	if m.data.Len() > 0 {
		lane := &l.peers[m.peer].in
		if err := lane.fork(s); err != nil {
			return err
		}
		if err := cmp.Or(memory.CopyPeer(lane.stream, m.data, o.lane, o.data), lane.join(s)); err != nil {
			return err
		}
	}
	close(o.taken)
	return nil
}

// spreadFailure ends the other ranks, if this one has failed.
func (l *local) spreadFailure() {
	if cause := l.Err(); cause != nil && cause != errClosed { //nolint:errorlint // a failure may wrap it
		for _, other := range l.world {
			other.fail(heard(l.rank, cause))
		}
	}
}

func (l *local) close(failure error) error {
	l.spreadFailure() // first, so that the others give the reason
	close(l.closed)
	closed := make(chan error, 1)
	go func() { // a lane may be waiting for a device that hangs
		var errs []error
		for i := range l.peers {
			errs = append(errs, l.peers[i].out.close(), l.peers[i].in.close())
		}
		closed <- errors.Join(errs...)
	}()
	if failure != nil {
		return nil //nolint:nilerr // it has been reported, and is why not to wait
	}
	select {
	case err := <-closed:
		return err
	case <-time.After(l.timeout):
		return l.overdue("its copies")
	}
}
