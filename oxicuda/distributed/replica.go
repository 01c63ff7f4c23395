package distributed

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// ReplicaConfig is the settings of a [Replica]. Rank 0's hold for all.
type ReplicaConfig struct {
	_ struct{}
	// BucketBytes is how much gradient is gathered before it is sent. Zero means 25 MiB.
	BucketBytes int
}

// Replica is one rank's copy of a model that every rank trains, each on data of its own.
//
// Every rank calls the same methods in the same order, and meanwhile makes no other call on the
// communicator. An error that only some ranks have aborts the communicator, so the rest fail too.
type Replica struct {
	peers // on a stream of its own
	e     *tensor.Engine
	model map[string]*tensor.Tensor

	parameters  []*parameter // by name
	constants   []string     // the names of the model's other tensors
	bucketBytes int

	mu      sync.Mutex
	buckets []*bucket            // in the order that they are sent, from the first backward pass on
	users   memory.Buffer[int32] // for each parameter, how many ranks have a gradient
	closed  bool
}

// Replicate gives every rank's model the values of rank 0's. The model is as nn.State returns it,
// on one engine of the communicator's context. Its parameters are the tensors that require
// gradients. If the ranks' models differ, the error matches [collective.ErrMismatch].
func Replicate(c collective.Communicator, model map[string]*tensor.Tensor, config ReplicaConfig) (*Replica, error) {
	if c == nil {
		return nil, fail("Replicate", nd.Invalid("the communicator is nil"))
	}
	r := &Replica{peers: peers{c: c}, model: maps.Clone(model)}
	if err := r.do("Replicate", func() error { return r.start(config) }); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Replica) start(config ReplicaConfig) error {
	gpu := r.c.Context()
	_, urgent, err := gpu.PriorityRange()
	if err != nil {
		return err
	}
	// The few blocks of a collective should not queue behind the many of a backward pass.
	if r.s, err = gpu.NewStreamWith(driver.StreamOptions{Priority: urgent}); err != nil {
		return err
	}
	if err := r.agree(r.classify(config)); err != nil {
		return err
	}
	if r.users, err = memory.Alloc[int32](r.s, len(r.parameters)); err != nil {
		return err
	}
	if err := r.compare(r.model); err != nil {
		return err
	}
	return r.overwrite(r.model)
}

// classify checks the arguments of Replicate, and finds the parameters.
func (r *Replica) classify(config ReplicaConfig) error {
	if r.bucketBytes = cmp.Or(config.BucketBytes, 25<<20); r.bucketBytes < 0 {
		return nd.Invalid("BucketBytes is %d, and must not be negative", config.BucketBytes)
	}
	seen := map[*tensor.Tensor]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.model)) {
		t := r.model[name]
		if err := t.Err(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		switch r.e = cmp.Or(r.e, t.Engine()); {
		case t.Engine() != r.e || r.e.Stream().Context() != r.c.Context():
			return nd.Invalid("%s is of another engine or context; make the whole model on one engine of the communicator's Context", name)
		case !t.RequiresGrad():
			r.constants = append(r.constants, name)
		case averagers[t.Type()] == nil:
			return nd.Unsupported("%s is %v, whose gradients cannot be averaged; train a wider type", name, t)
		case !seen[t]: // tied weights have several names
			seen[t] = true
			r.parameters = append(r.parameters, &parameter{name: name, value: t})
		}
	}
	if len(r.parameters) == 0 {
		return nd.Invalid("the model has no tensor that requires a gradient")
	}
	return nil
}

// compare fails on every rank unless all have tensors of the same names, types and shapes.
func (r *Replica) compare(tensors map[string]*tensor.Tensor) error {
	var mine, first []string
	names := map[*tensor.Tensor]string{}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name]
		text := fmt.Sprintf("%s, a %v", name, t)
		if names[t] = cmp.Or(names[t], name); names[t] != name {
			text = fmt.Sprintf("%s, tied to %s", name, names[t])
		} else if t.RequiresGrad() {
			text += " parameter"
		}
		mine = append(mine, text)
	}
	if mine = append(mine, "no more tensors"); r.c.Rank() == 0 {
		first = mine
	}
	err := r.share(&first, 0)
	if err != nil {
		return err
	}
	for i := 0; i < min(len(mine), len(first)) && err == nil; i++ {
		if mine[i] != first[i] {
			err = fmt.Errorf("%w: it has %s, where rank 0 has %s; build the same on every rank", collective.ErrMismatch, mine[i], first[i])
		}
	}
	return r.agree(err)
}

// overwrite gives tensors the values of rank 0's.
func (r *Replica) overwrite(tensors map[string]*tensor.Tensor) (err error) {
	r.e.NoGrad(func() {
		for _, name := range slices.Sorted(maps.Keys(tensors)) {
			if err = r.e.Scope(func() error { return r.broadcast(tensors[name]) }); err != nil {
				return
			}
		}
	})
	return err
}

func (r *Replica) broadcast(t *tensor.Tensor) error {
	packed := t.Contiguous()
	b, err := tensor.Buffer[byte](packed)
	switch {
	case err != nil:
		return err
	case r.c.Rank() == 0:
		return collective.Broadcast(r.s, r.c, b, 0)
	}
	if err := packed.Modify(func() error { return collective.Broadcast(r.s, r.c, b, 0) }); err != nil || t.IsContiguous() {
		return err
	}
	return t.CopyFrom(packed)
}

// Broadcast gives every rank's model the values of rank 0's again. Parameters stay equal without
// it. What a forward pass changes does not, such as a batch norm's running statistics.
func (r *Replica) Broadcast() error {
	return r.do("Replica.Broadcast", func() error { return r.overwrite(r.model) })
}

// Mean waits for the device, and returns the mean over the ranks of a tensor with one element,
// such as a loss. Unlike [tensor.Tensor.Item], it reports a rank that has failed meanwhile.
func (r *Replica) Mean(t *tensor.Tensor) (mean float64, err error) {
	err = r.do("Replica.Mean", func() error {
		mine, err := t.Item()
		if err != nil {
			return err
		}
		all, err := r.gather(binary.LittleEndian.AppendUint64(nil, math.Float64bits(mine)))
		for _, bits := range all {
			mean += math.Float64frombits(binary.LittleEndian.Uint64(bits)) / float64(len(all))
		}
		return err
	})
	return mean, err
}

// do calls f under the lock. Unless every rank shares its error, the others must not wait for this one.
func (r *Replica) do(operation string, f func() error) (err error) {
	if r == nil || r.c == nil {
		return fail(operation, nd.Invalid("the replica is nil, or is not from Replicate"))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return fail(operation, fmt.Errorf("%w: the replica", driver.ErrClosed))
	} else if err := r.c.Err(); err != nil {
		return fail(operation, err)
	}
	err = errPanicked
	defer func() {
		if _, shared := errors.AsType[*agreed](err); err != nil && !shared {
			r.c.Abort(err)
		}
	}()
	return fail(operation, f())
}

var errPanicked = errors.New("the program panicked")

// Close waits for the replica's stream, and releases it. It leaves the model, its gradients and
// the communicator. A second Close does nothing.
func (r *Replica) Close() error {
	if r == nil || r.s == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for _, b := range r.buckets {
		b.close()
	}
	return fail("Replica.Close", errors.Join(r.users.Close(), r.s.Close()))
}
