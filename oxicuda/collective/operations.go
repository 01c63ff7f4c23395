package collective

import (
	"context"
	"fmt"
	"reflect"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Number is the types that can be reduced.
type Number interface {
	int8 | int32 | int64 | uint8 | uint32 | uint64 | dtype.Float16 | dtype.BFloat16 | float32 | float64
}

// Op is how a reduction combines the ranks' elements.
//
// Every rank gets the same bits. [InProcess] and [MPI] combine in the order of the ranks,
// 16-bit floats in float32 with one rounding at the end. [NCCL] has an order of its own.
type Op uint8

// The reductions. Integers wrap.
const (
	Sum Op = iota + 1
	Product
	Min
	Max
	Mean // the sum over the number of ranks, of floats only
)

// String returns the reduction's name.
func (op Op) String() string {
	if op < Sum || op > Mean {
		return fmt.Sprintf("Op(%d)", uint8(op))
	}
	return [...]string{Sum: "Sum", Product: "Product", Min: "Min", Max: "Max", Mean: "Mean"}[op]
}

// AllReduce sets every rank's dst to the reduction of all the ranks' src, which may be dst.
func AllReduce[T Number](s *driver.Stream, c Communicator, dst, src memory.Buffer[T], op Op) error {
	return start(c, call{kind: allReduce, op: op, number: nd.TypeFor[T]()}, s, dst, src)
}

// Reduce is [AllReduce] with a result on the root alone. The others' dst is ignored.
func Reduce[T Number](s *driver.Stream, c Communicator, dst, src memory.Buffer[T], op Op, root int) error {
	return start(c, call{kind: reduce, op: op, number: nd.TypeFor[T](), peer: root}, s, dst, src)
}

// ReduceScatter sets rank r's dst to part r of the reduction of all the ranks' src,
// which has a part as long as dst for each rank. Dst may be that part of src.
func ReduceScatter[T Number](s *driver.Stream, c Communicator, dst, src memory.Buffer[T], op Op) error {
	return start(c, call{kind: reduceScatter, op: op, number: nd.TypeFor[T]()}, s, dst, src)
}

// AllGather sets part r of every rank's dst to rank r's src, which may be that part.
func AllGather[T any](s *driver.Stream, c Communicator, dst, src memory.Buffer[T]) error {
	return start(c, call{kind: allGather}, s, dst, src)
}

// Broadcast sets every rank's b to the root's.
func Broadcast[T any](s *driver.Stream, c Communicator, b memory.Buffer[T], root int) error {
	return start(c, call{kind: broadcast, peer: root}, s, b, b)
}

// AllToAll sets part q of rank r's dst to part r of rank q's src. Both have an equal
// part for each rank, and they do not overlap.
func AllToAll[T any](s *driver.Stream, c Communicator, dst, src memory.Buffer[T]) error {
	return start(c, call{kind: allToAll}, s, dst, src)
}

// Send gives src to a rank's [Receive] of the same length. Those between two ranks pair
// up in order. It may wait for the receiver, so ranks that send to each other, or round
// a ring, put their sends and receives in a [Batch].
func Send[T any](s *driver.Stream, c Communicator, src memory.Buffer[T], to int) error {
	return start(c, call{kind: send, peer: to}, s, memory.Buffer[T]{}, src)
}

// Receive sets dst to what a rank gives to [Send].
func Receive[T any](s *driver.Stream, c Communicator, dst memory.Buffer[T], from int) error {
	return start(c, call{kind: receive, peer: from}, s, dst, memory.Buffer[T]{})
}

// Barrier blocks until every rank has called it, and the work before it on their streams is done.
func Barrier(s *driver.Stream, c Communicator) error {
	const op = "Barrier"
	if err := checkImmediate(c); err != nil {
		return wrap(op, err)
	}
	if err := start(c, call{kind: barrier}, s, bytes{}, bytes{}); err != nil {
		return err
	}
	return c.Wait(context.Background(), s)
}

// start is all that is generic in an operation.
func start[T any](c Communicator, k call, s *driver.Stream, dst, src memory.Buffer[T]) (err error) {
	k.stream, k.width = s, int(reflect.TypeFor[T]().Size())
	if k.dst, err = memory.Reinterpret[byte](dst); err == nil {
		k.src, err = memory.Reinterpret[byte](src)
	}
	return k.start(c, err)
}
