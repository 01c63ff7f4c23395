package collective

import (
	"cmp"
	"context"
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

// A link carries messages between pairs of ranks. Each method returns once the peer has
// taken part, and the buffer's use has its place on the stream. There is at most one call
// at a time for each peer and direction.
type link interface {
	send(ctx context.Context, s *driver.Stream, m message) error
	receive(ctx context.Context, s *driver.Stream, m message) error
	close(failure error) error
}

type message struct {
	signature signature
	peer      int
	data      bytes
}

// direct builds the collectives from messages between every pair of ranks.
//
// Each element is reduced by one rank, which gets it from all the others. That fixes the order,
// and moves as few bytes as a ring does. Even a pair with no data for each other exchanges a
// message, so that every rank sees every signature, and none succeeds if any disagrees.
type direct struct {
	*communicator
	link link
}

// roundBytes bounds what a rank receives in one round of a reduction, and so its scratch memory.
var roundBytes = 128 << 20

// shareAlignment keeps a rank's share of a buffer fit for the widest loads.
const shareAlignment = 16

func (d direct) close(failure error) error { return d.link.close(failure) }

func (d direct) exchange(calls []call) error {
	var out, in []message
	for _, k := range calls {
		if k.kind == send {
			out = append(out, message{k.signature(), k.peer, k.src})
		} else {
			in = append(in, message{k.signature(), k.peer, k.dst})
		}
	}
	return d.transfer(calls[0].stream, out, in)
}

// transfer moves messages, in order for each peer and direction, and otherwise side by side.
func (d direct) transfer(s *driver.Stream, out, in []message) error {
	type route struct{ direction, peer int }
	var routes []route
	queues := map[route][]message{}
	for direction, messages := range [...][]message{out, in} {
		for _, m := range messages {
			r := route{direction, m.peer}
			if queues[r] == nil {
				routes = append(routes, r)
			}
			queues[r] = append(queues[r], m)
		}
	}
	move := [...]func(context.Context, *driver.Stream, message) error{d.link.send, d.link.receive}
	ctx, cancel := d.deadline()
	defer cancel()
	return cmp.Or(together(len(routes), func(i int) error {
		for _, m := range queues[routes[i]] {
			if err := move[routes[i].direction](ctx, s, m); err != nil {
				if ctx.Err() != nil {
					err = d.waitedFor(ctx, fmt.Sprint("rank ", m.peer))
				}
				d.fail(err) // which frees the other routes
				return err
			}
		}
		return nil
	})...)
}

// parts gives the bytes that concern each rank.
type parts func(rank int) bytes

func nothing(int) bytes { return bytes{} }

func same(b bytes) parts { return func(int) bytes { return b } }

// only gives b for one rank, and nothing for the rest.
func only(rank int, b bytes) parts {
	return func(r int) bytes {
		if r != rank {
			return bytes{}
		}
		return b
	}
}

// cut divides b into parts of a size, of which the last may be short or empty.
func cut(b bytes, size int) parts {
	return func(r int) bytes { return b.Slice(min(r*size, b.Len()), min((r+1)*size, b.Len())) }
}

// shares divides b among the ranks, about equally.
func (d direct) shares(b bytes) parts { return cut(b, aligned((b.Len()+d.size-1)/d.size)) }

func aligned(size int) int { return (size + shareAlignment - 1) &^ (shareAlignment - 1) }

// swap sends a part to each other rank, and receives one from each.
func (d direct) swap(k call, to, from parts) error {
	out, in := make([]message, 0, d.size), make([]message, 0, d.size)
	for i := 1; i < d.size; i++ {
		peer := (d.rank + i) % d.size
		out = append(out, message{k.signature(), peer, to(peer)})
		in = append(in, message{k.signature(), peer, from(peer)})
	}
	return d.transfer(k.stream, out, in)
}

func (d direct) collective(k call) error {
	switch k.kind {
	case allReduce, reduce:
		return rounds(k.src.Len(), d.share()*d.size, func(i, j int) error { return d.reduceRound(k, i, j) })
	case reduceScatter:
		src := cut(k.src, k.dst.Len())
		return rounds(k.dst.Len(), d.share(), func(i, j int) error {
			return d.reduceShare(k, k.dst.Slice(i, j), func(r int) bytes { return src(r).Slice(i, j) })
		})
	case allGather:
		return d.distribute(k, same(k.src), cut(k.dst, k.src.Len()))
	case allToAll:
		size := k.src.Len() / d.size
		return d.distribute(k, cut(k.src, size), cut(k.dst, size))
	case broadcast:
		return d.broadcast(k)
	default:
		return d.barrier(k)
	}
}

// share returns the most bytes that a rank reduces in one round.
func (d direct) share() int { return aligned(max(roundBytes/d.size, 1)) }

// rounds calls f for each stretch of a length, and once even if that is zero.
func rounds(length, most int, f func(i, j int) error) error {
	for i := 0; ; i += most {
		j := min(i+most, length)
		if err := f(i, j); err != nil || j == length {
			return err
		}
	}
}

// distribute is swap, with this rank's own part too.
func (d direct) distribute(k call, to, from parts) error {
	if err := d.swap(k, to, from); err != nil {
		return err
	}
	return place(k.stream, from(d.rank), to(d.rank))
}

// place copies src to dst, unless it is there already.
func place(s *driver.Stream, dst, src bytes) error {
	if memory.Overlap(dst, src) {
		return nil
	}
	return memory.Copy(s, dst, src)
}

// reduceRound does an AllReduce or a Reduce of the bytes from i to j.
func (d direct) reduceRound(k call, i, j int) error {
	src := d.shares(k.src.Slice(i, j))
	if k.kind == reduce && d.rank != k.peer {
		mine, err := memory.Scratch[byte](k.stream, src(d.rank).Len())
		if err != nil {
			return err
		}
		defer mine.Close()
		if err := d.reduceShare(k, mine, src); err != nil {
			return err
		}
		return d.swap(k, only(k.peer, mine), nothing)
	}
	dst := d.shares(k.dst.Slice(i, j))
	if err := d.reduceShare(k, dst(d.rank), src); err != nil {
		return err
	}
	if k.kind == reduce {
		return d.swap(k, nothing, dst)
	}
	return d.swap(k, same(dst(d.rank)), dst)
}

// reduceShare gives each rank its part of src, and reduces what comes back into dst.
func (d direct) reduceShare(k call, dst bytes, src parts) error {
	pitch := aligned(dst.Len())
	scratch, err := memory.Scratch[byte](k.stream, (d.size-1)*pitch)
	if err != nil {
		return err
	}
	defer scratch.Close()
	terms := make([]bytes, d.size)
	terms[d.rank] = src(d.rank)
	for i := range d.size - 1 {
		terms[(d.rank+1+i)%d.size] = scratch.Slice(i*pitch, i*pitch+dst.Len())
	}
	if err := d.swap(k, src, func(r int) bytes { return terms[r] }); err != nil {
		return err
	}
	return fold(k.stream, k.op, k.number, dst, terms)
}

// broadcast deals the root's buffer out, and has each rank pass its share on, so that
// what the root sends does not grow with the ranks.
func (d direct) broadcast(k call) error {
	share, root := d.shares(k.dst), k.peer
	to, from := parts(nothing), only(root, share(d.rank))
	if d.rank == root {
		to, from = share, nothing
	}
	if err := d.swap(k, to, from); err != nil {
		return err
	}
	if d.rank != root {
		from = share
	}
	return d.swap(k, func(r int) bytes {
		if r == root {
			return bytes{}
		}
		return share(d.rank)
	}, from)
}

func (d direct) barrier(k call) error {
	ctx, cancel := d.deadline()
	defer cancel()
	if err := k.stream.Wait(ctx); err != nil {
		return cmp.Or(d.waitedFor(ctx, "its stream"), err)
	}
	return d.swap(k, nothing, nothing)
}
