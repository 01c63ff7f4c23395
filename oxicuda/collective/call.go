package collective

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type bytes = memory.Buffer[byte]

type kind uint8

const (
	allReduce kind = iota
	reduce
	reduceScatter
	allGather
	broadcast
	allToAll
	barrier
	send
	receive
)

func (k kind) String() string {
	names := [...]string{"AllReduce", "Reduce", "ReduceScatter", "AllGather", "Broadcast", "AllToAll", "Barrier", "Send", "Receive"}
	if int(k) >= len(names) {
		return "an unknown call"
	}
	return names[k]
}

func (k kind) reduces() bool  { return k <= reduceScatter }
func (k kind) rooted() bool   { return k == reduce || k == broadcast }
func (k kind) pairwise() bool { return k >= send }

// call is one operation on one rank, without its Go type.
type call struct {
	kind     kind
	op       Op      // of a reduction
	number   nd.Type // likewise
	width    int     // bytes in an element
	peer     int     // the root, or the other end
	stream   *driver.Stream
	dst, src bytes
}

var errNoCommunicator = nd.Invalid("the communicator is nil; make one with InProcess, MPI or NCCL")

// start checks k, whose making may already have failed, and submits it.
func (k call) start(to Communicator, err error) error {
	if to == nil {
		return wrap(k.kind.String(), errNoCommunicator)
	}
	c := to.end()
	if k.kind == reduce && c.rank != k.peer {
		k.dst = bytes{}
	}
	if err = cmp.Or(err, c.Err(), k.checkOperands(c)); err == nil {
		err = cmp.Or(k.checkReduction(), k.checkLayout(c))
	}
	return to.submit(k, c.wrap(k.kind.String(), err))
}

func (k call) checkOperands(c *communicator) error {
	if _, err := k.stream.Done(); err != nil { // as it is for a stream that records a graph
		return err
	}
	if k.stream.Context() != c.gpu {
		return nd.Invalid("the stream is of another context than the communicator; use one of its Context")
	}
	if k.peer < 0 || k.peer >= c.size {
		return nd.Invalid("there is no rank %d; they go from 0 to %d", k.peer, c.size-1)
	}
	return cmp.Or(k.dst.Check(k.stream), k.src.Check(k.stream))
}

func (k call) checkReduction() error {
	switch {
	case !k.kind.reduces():
	case k.op < Sum || k.op > Mean:
		return nd.Invalid("%v is no reduction; pass Sum, Product, Min, Max or Mean", k.op)
	case k.op == Mean && !k.number.IsFloat():
		return nd.Invalid("a Mean of %v would lose its fraction; take the Sum, and divide", k.number)
	case !nd.Computes(k.stream, k.number):
		return nd.Unsupported("%s cannot compute in %v; reduce a 32-bit type", k.stream.Context().Device().Name, k.number)
	}
	return nil
}

// checkLayout refuses lengths that do not fit, and any overlap but the operation's form in place.
func (k call) checkLayout(c *communicator) error {
	dst, src := k.dst.Len(), k.src.Len()
	lengths := func(cure string) error {
		return nd.Invalid("dst has %d elements and src %d, among %d ranks; %s", dst/k.width, src/k.width, c.size, cure)
	}
	inPlace := 0 // the bytes from src to dst
	switch k.kind {
	case reduceScatter:
		if inPlace = c.rank * dst; src != dst*c.size {
			return lengths("make src as long as dst for each rank")
		}
	case allGather:
		if inPlace = -c.rank * src; dst != src*c.size {
			return lengths("make dst as long as src for each rank")
		}
	case allToAll:
		if dst != src || src > 0 && src/k.width%c.size != 0 {
			return lengths("give both one length that the ranks divide")
		}
	case allReduce, reduce:
		if dst != src && (k.kind == allReduce || c.rank == k.peer) {
			return lengths("give both one length")
		}
	default:
		return nil
	}
	if !memory.Overlap(k.dst, k.src) {
		return nil
	}
	if distance, _ := memory.Distance(k.src, k.dst); k.kind == allToAll || distance != inPlace {
		return nd.Invalid("dst and src overlap, and not as the operation allows; use separate buffers")
	}
	return nil
}

// steps yields each collective call alone, and each run of sends and receives whole.
func steps(calls []call) iter.Seq[[]call] {
	return func(yield func([]call) bool) {
		for rest := calls; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[0].kind.pairwise() && rest[n].kind.pairwise() {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// checkTogether refuses sends and receives that cannot run side by side.
func (c *communicator) checkTogether(calls []call) error {
	for step := range steps(calls) {
		if !step[0].kind.pairwise() {
			continue
		}
		if err := c.checkExchange(step); err != nil {
			return c.wrap(step[0].kind.String(), err)
		}
	}
	return nil
}

func (c *communicator) checkExchange(calls []call) error {
	unpaired := 0
	for i, k := range calls {
		if k.stream != calls[0].stream {
			return nd.Invalid("neighbouring sends and receives are on different streams; give them one")
		}
		for _, other := range calls[:i] {
			if memory.Overlap(k.dst, other.dst) || memory.Overlap(k.dst, other.src) || memory.Overlap(k.src, other.dst) {
				return nd.Invalid("a Receive overlaps a call that runs beside it; give it a buffer of its own")
			}
		}
		switch {
		case k.peer != c.rank:
		case k.kind == send:
			unpaired++
		default:
			unpaired--
		}
	}
	if unpaired != 0 {
		return nd.Invalid("a rank would wait for itself; put its Send and its Receive side by side in a Batch")
	}
	return nil
}

// signature is what the ranks must agree on. It goes with every message.
type signature struct {
	Kind   kind
	Op     Op
	Number nd.Type
	_      uint8
	Root   int32
	Width  int64
	Count  int64 // of src's elements, or a receiver's
}

func (k call) signature() signature {
	g := signature{Kind: k.kind, Op: k.op, Number: k.number, Width: int64(k.width)}
	size := k.src.Len()
	if k.kind == receive {
		g.Kind, size = send, k.dst.Len()
	}
	if k.kind.rooted() {
		g.Root = int32(k.peer)
	}
	g.Count = int64(size / max(k.width, 1))
	return g
}

func (g signature) String() string {
	text := fmt.Sprintf("%v of %d elements of %d bytes", g.Kind, g.Count, g.Width)
	switch {
	case g.Kind == barrier:
		text = g.Kind.String()
	case g.Kind.reduces():
		text = fmt.Sprintf("%v (%v) of %d %v", g.Kind, g.Op, g.Count, g.Number)
	}
	if g.Kind.rooted() {
		text += fmt.Sprintf(" with root %d", g.Root)
	}
	return text
}

// expect returns an error unless what came from a peer is what this rank wants.
func (c *communicator) expect(want, got signature, peer int) error {
	if got == want {
		return nil
	}
	return fmt.Errorf("%w: rank %d expects %v, but rank %d called %v; make the same calls in the same order", ErrMismatch, c.rank, want, peer, got)
}
