package collective

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/mpi"
)

// MPI joins the processes that mpirun or srun started, as one rank each, on any device. Every
// process calls it, and ctx bounds the wait for the others. Each call gives a separate communicator.
//
// Data passes through the host, so an operation blocks until the stream's earlier work is done
// and the messages have arrived. The library is the one that OXICUDA_LIBMPI names, or else the
// launcher's kind: Open MPI, MPICH and its relatives, or one with the ABI of MPI 5.
//
// Closing the last communicator finalises MPI, which cannot start again in that process. After a
// failure it is not finalised, so the launcher ends the job when the process exits.
func MPI(ctx context.Context, gpu *driver.Context, config Config) (Communicator, error) {
	const op = "MPI"
	if err := config.check(ctx, gpu); err != nil {
		return nil, wrap(op, err)
	}
	ctx, cancel := config.joining(ctx)
	defer cancel()
	comm, err := mpi.Join(ctx)
	if err != nil {
		return nil, wrap(op, cmp.Or(context.Cause(ctx), mpiError(err)))
	}
	l := &remote{communicator: newCommunicator(gpu, comm.Rank, comm.Size, config), comm: comm, peers: make([]remotePeer, comm.Size)}
	l.transport = direct{l.communicator, l}
	if err := l.listen(ctx); err != nil {
		l.fail(err)
		comm.Abandon()
		return nil, wrap(op, cmp.Or(context.Cause(ctx), mpiError(err)))
	}
	return l.communicator, nil
}

func mpiError(err error) error {
	if _, ok := errors.AsType[*mpi.Error](err); ok {
		return fmt.Errorf("%w: %w", ErrAborted, err)
	}
	return err
}

// remote links processes through MPI. A message goes as pieces of plain bytes, each after the
// signature, so neither MPI's 32-bit counts nor its lack of 16-bit floats matter.
type remote struct {
	*communicator
	comm  *mpi.Comm
	peers []remotePeer
	said  sync.Once // the farewell
}

type remotePeer struct {
	traffic               // this rank's with the peer
	left    chan struct{} // closed once the peer's farewell has come
	final   traffic       // the peer's with this rank, by then
}

// traffic counts pieces.
type traffic struct{ Sent, Received int64 }

const (
	dataTag = iota
	farewellTag
)

// headerBytes is the room for a signature, and keeps what follows aligned.
const headerBytes = 64

// pieceBytes is the most data in one MPI message. Two are in flight for each peer and direction.
var pieceBytes = 2 << 20

func (l *remote) send(ctx context.Context, s *driver.Stream, m message) error {
	if m.data.Len() > 0 {
		if err := s.Wait(ctx); err != nil { // CopyTo would wait too, but without a deadline
			return err
		}
	}
	p := &l.peers[m.peer]
	start := func(data bytes, b mpi.Block) (*mpi.Request, error) {
		if _, err := binary.Encode(b, binary.LittleEndian, m.signature); err != nil {
			return nil, err
		}
		if data.Len() > 0 {
			if err := data.CopyTo(s, b[headerBytes:][:data.Len()]); err != nil {
				return nil, err
			}
		}
		return l.comm.Start(ctx, mpi.Send, b[:headerBytes+data.Len()], m.peer, dataTag)
	}
	return l.inPieces(ctx, m.data, start, func(_ bytes, _ mpi.Block, r *mpi.Request) error {
		p.Sent++
		return l.await(ctx, r, m.peer, func() bool { return p.final.Received >= p.Sent })
	})
}

func (l *remote) receive(ctx context.Context, s *driver.Stream, m message) error {
	p := &l.peers[m.peer]
	start := func(_ bytes, b mpi.Block) (*mpi.Request, error) {
		return l.comm.Start(ctx, mpi.Receive, b, m.peer, dataTag) // all of b, in case the peer disagrees
	}
	return l.inPieces(ctx, m.data, start, func(data bytes, b mpi.Block, r *mpi.Request) error {
		p.Received++
		if err := l.await(ctx, r, m.peer, func() bool { return p.final.Sent >= p.Received }); err != nil {
			return err
		}
		var got signature
		if _, err := binary.Decode(b, binary.LittleEndian, &got); err != nil {
			return err
		}
		if err := l.expect(m.signature, got, m.peer); err != nil || data.Len() == 0 {
			return err
		}
		return data.CopyFrom(s, b[headerBytes:][:data.Len()])
	})
}

// inPieces starts each piece before it finishes the one before, so that the device's copies overlap the network's.
func (l *remote) inPieces(ctx context.Context, data bytes, start func(bytes, mpi.Block) (*mpi.Request, error), finish func(bytes, mpi.Block, *mpi.Request) error) error {
	finishLast := func() error { return nil }
	err := rounds(data.Len(), pieceBytes, func(i, j int) error {
		b, err := l.comm.Alloc(ctx, headerBytes+pieceBytes)
		if err != nil {
			return err
		}
		r, err := start(data.Slice(i, j), b)
		if err == nil {
			err = finishLast()
		}
		finishLast = func() error {
			err := finish(data.Slice(i, j), b, r)
			if err == nil { // otherwise MPI may still be using it
				l.comm.Free(ctx, b)
			}
			return err
		}
		return err
	})
	if err == nil {
		err = finishLast()
	}
	return mpiError(err)
}

// await waits for a piece. If the peer closes meanwhile, done says whether it did its part first.
func (l *remote) await(ctx context.Context, r *mpi.Request, peer int, done func() bool) error {
	select {
	case <-r.Done():
	case <-ctx.Done():
	case <-l.peers[peer].left:
		if !done() {
			return errLeft(peer)
		}
	}
	return r.Wait(ctx)
}
