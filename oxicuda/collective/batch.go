package collective

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Batch collects calls that would wait for each other if made one by one: those of several
// ranks from one goroutine, or a rank's sends and receives. The zero Batch is empty.
//
//	var b collective.Batch
//	collective.Send(s, b.On(c), x, next)
//	collective.Receive(s, b.On(c), y, previous)
//	err := b.Run()
type Batch struct {
	mu      sync.Mutex
	lists   []list
	refused error
}

// list is a batch's calls on one communicator.
type list struct {
	on    *communicator
	calls []call
}

// On returns a stand-in for c. An operation on it is checked, and kept for [Batch.Run].
func (b *Batch) On(c Communicator) Communicator {
	if c == nil {
		b.refuse(wrap("Batch.On", errNoCommunicator))
		return nil
	}
	return batched{c.end(), b}
}

// Run makes the calls, and empties the batch. Communicators go side by side. On each,
// calls keep their order, except that neighbouring sends and receives go side by side
// too; those share a stream, and none may write what another uses.
//
// If any call was refused, Run returns that error and makes none, so it is enough to check Run's.
func (b *Batch) Run() error {
	b.mu.Lock()
	lists, err := b.lists, b.refused
	b.lists, b.refused = nil, nil
	b.mu.Unlock()
	for _, l := range lists {
		err = cmp.Or(err, l.on.checkTogether(l.calls))
	}
	if err != nil {
		return err
	}
	return errors.Join(together(len(lists), func(i int) error { return lists[i].on.run(lists[i].calls) })...)
}

func (b *Batch) refuse(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refused = cmp.Or(b.refused, err)
}

type batched struct {
	*communicator
	batch *Batch
}

func (c batched) submit(k call, refusal error) error {
	b := c.batch
	if refusal != nil {
		b.refuse(refusal)
		return refusal
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.lists, func(l list) bool { return l.on == c.communicator })
	if i < 0 {
		i, b.lists = len(b.lists), append(b.lists, list{on: c.communicator})
	}
	b.lists[i].calls = append(b.lists[i].calls, k)
	return nil
}

// checkImmediate refuses a batch's stand-in, for a call that needs its result at once.
func checkImmediate(c Communicator) error {
	switch c := c.(type) {
	case nil:
		return errNoCommunicator
	case batched:
		return c.submit(call{}, nd.Invalid("a call that blocks cannot be in a Batch; pass the communicator itself"))
	}
	return nil
}
