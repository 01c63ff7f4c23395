package collective

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/mpi"
)

// farewell is the last message from each MPI rank to each other: that it has closed, or why it
// has failed. Everyone listens for these throughout, so nobody waits for a rank that has given up.
type farewell struct {
	Traffic traffic
	Failure uint8 // one more than its kind's place in failures, or zero
	Length  uint16
	Text    [480]byte
}

var farewellBytes = binary.Size(farewell{})

// parting is how long a failed rank tries to tell the others, some of which may be dead.
const parting = 5 * time.Second

// hearsay is a failure in another process.
type hearsay struct {
	kind error
	text string
}

func (e hearsay) Error() string { return e.text }
func (e hearsay) Unwrap() error { return e.kind }

// listen starts to wait for every other rank's farewell, and for this one's failure.
func (l *remote) listen(ctx context.Context) error {
	for peer := range l.peers {
		if peer == l.rank {
			continue
		}
		l.peers[peer].left = make(chan struct{})
		b, err := l.comm.Alloc(ctx, farewellBytes)
		if err != nil {
			return err
		}
		r, err := l.comm.Start(ctx, mpi.Listen, b, peer, farewellTag)
		if err != nil {
			return err
		}
		go func() {
			if err := l.hear(peer, b, r); err != nil {
				l.fail(mpiError(err))
			}
		}()
	}
	context.AfterFunc(l.life, l.spreadFailure)
	return nil
}

func (l *remote) hear(peer int, b mpi.Block, r *mpi.Request) error {
	if err := r.Wait(l.life); err != nil {
		return err
	}
	var f farewell
	if _, err := binary.Decode(b, binary.LittleEndian, &f); err != nil {
		return err
	}
	l.comm.Free(l.life, b)
	if f.Failure > 0 {
		return hearsay{failures[min(int(f.Failure), len(failures))-1], string(f.Text[:min(int(f.Length), len(f.Text))])}
	}
	l.peers[peer].final = f.Traffic
	close(l.peers[peer].left)
	return nil
}

// spreadFailure tells the others why this rank has ended, unless it has said farewell already.
func (l *remote) spreadFailure() {
	l.said.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), parting)
		defer cancel()
		cause := heard(l.rank, l.Err())
		f := farewell{Failure: uint8(1 + slices.IndexFunc(failures, func(kind error) bool { return errors.Is(cause, kind) }))}
		f.Length = uint16(copy(f.Text[:], cause.Error()))
		_ = l.tell(ctx, func(int) farewell { return f }) // whoever misses it runs out of time
	})
}

func (l *remote) tell(ctx context.Context, words func(peer int) farewell) error {
	return cmp.Or(together(l.size, func(peer int) error {
		if peer == l.rank {
			return nil
		}
		b, err := l.comm.Alloc(ctx, farewellBytes)
		if err != nil {
			return err
		}
		if _, err := binary.Encode(b, binary.LittleEndian, words(peer)); err != nil {
			return err
		}
		r, err := l.comm.Start(ctx, mpi.Notify, b, peer, farewellTag)
		if err == nil {
			err = r.Wait(ctx)
		}
		if err == nil {
			l.comm.Free(ctx, b)
		}
		return err
	})...)
}

func (l *remote) close(failure error) error {
	var err error
	if failure == nil {
		if err = l.part(); err == nil {
			return nil
		}
		l.fail(err)
	}
	l.spreadFailure()
	l.comm.Abandon()
	return err
}

// part exchanges farewells. Only then is it safe to make the MPI calls that block until all ranks do.
func (l *remote) part() (err error) {
	ctx, cancel := l.deadline()
	defer cancel()
	l.said.Do(func() {
		err = l.tell(ctx, func(peer int) farewell { return farewell{Traffic: l.peers[peer].traffic} })
	})
	for peer := range l.peers {
		if peer != l.rank && err == nil {
			select {
			case <-l.peers[peer].left:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
	}
	if err == nil {
		err = l.comm.Close(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return l.waitedFor(ctx, "the others to close")
	}
	return mpiError(err)
}
