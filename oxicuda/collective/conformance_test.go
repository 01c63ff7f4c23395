package collective

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// This file is the one suite for all transports. Every rank runs it, on a goroutine or in a process
// of its own. Each can compute every rank's inputs, and so checks its own results.

// member is one rank in one test.
type member struct {
	*testing.T
	c          Communicator
	s          *driver.Stream
	rank, size int
}

func join(t *testing.T, c Communicator) member {
	s, err := c.Context().NewStream()
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			c.Abort(errors.New("a test failed"))
		}
		assert.NoError(t, s.Close())
	})
	return member{t, c, s, c.Rank(), c.Size()}
}

// patient is for communicators that should never wait long.
var patient = Config{Timeout: time.Minute}

// smallRounds makes small buffers take several rounds and pieces.
func smallRounds(t *testing.T) {
	round, piece := roundBytes, pieceBytes
	roundBytes, pieceBytes = 4096, 1000
	t.Cleanup(func() { roundBytes, pieceBytes = round, piece })
}

// conform runs the suite. Thorough adds every type and reduction, each of which costs a kernel.
func conform(t *testing.T, c Communicator, thorough bool) {
	run := func(name string, test func(member)) { t.Run(name, func(t *testing.T) { test(join(t, c)) }) }
	run("Moves", member.moves)
	run("Reductions", member.reductions)
	run("Pairs", member.pairs)
	run("Streams", member.streams)
	run("Refusals", member.refusals)
	if thorough {
		run("Types", member.types)
	}
	if _, ordered := c.end().transport.(direct); ordered {
		run("Order", member.order)
	}
	run("Barrier", func(m member) {
		ran := false
		require.NoError(m, m.s.Call(func() { time.Sleep(time.Duration(m.rank) * time.Millisecond); ran = true }))
		require.NoError(m, Barrier(m.s, m.c))
		assert.True(m, ran)
	})
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

// noise is a rank's bytes.
func noise(rank, n int) []byte { return gputest.Random[byte](uint64(1000*n+rank), n) }

// ofAll joins something of every rank.
func (m member) ofAll(f func(rank int) []byte) (all []byte) {
	for r := range m.size {
		all = append(all, f(r)...)
	}
	return all
}

// These make guarded buffers that start one element past an aligned address.
func (m member) input(data []byte, width int) bytes {
	return gputest.Input(m.T, m.s, data, gputest.Offset(width))
}

func (m member) inOut(data []byte, width int) bytes {
	return gputest.InOut(m.T, m.s, data, gputest.Offset(width))
}

func (m member) output(n, width int) bytes {
	return gputest.Output[byte](m.T, m.s, n, gputest.Offset(width))
}

func (m member) holds(b bytes, want []byte, what ...any) {
	m.Helper()
	require.NoError(m, m.c.Wait(m.Context(), m.s))
	require.True(m, slices.Equal(want, gputest.Read(m.T, m.s, b)), "%v on rank %d", what, m.rank)
}

func (m member) moves() {
	for i, n := range []int{0, 1, 37, 2001} {
		mine, root := noise(m.rank, n), i%m.size
		all := m.ofAll(func(r int) []byte { return noise(r, n) })

		dst := m.output(n*m.size, 1)
		require.NoError(m, AllGather(m.s, m.c, dst, m.input(mine, 1)))
		m.holds(dst, all, "AllGather", n)

		dst = m.output(n*m.size, 1)
		own := dst.Slice(m.rank*n, (m.rank+1)*n)
		require.NoError(m, own.CopyFrom(m.s, mine))
		require.NoError(m, AllGather(m.s, m.c, dst, own))
		m.holds(dst, all, "AllGather in place", n)

		b := m.inOut(mine, 1)
		require.NoError(m, Broadcast(m.s, m.c, b, root))
		m.holds(b, noise(root, n), "Broadcast", n)

		dst = m.output(n*m.size, 1)
		require.NoError(m, AllToAll(m.s, m.c, dst, m.input(noise(m.rank, n*m.size), 1)))
		m.holds(dst, m.ofAll(func(r int) []byte { return noise(r, n*m.size)[m.rank*n:][:n] }), "AllToAll", n)
	}

	type record struct{ A, B, C int16 }
	dst := m.output(6*m.size, 2)
	require.NoError(m, AllGather(m.s, m.c, view[record](dst), view[record](m.input(noise(m.rank, 6), 2))))
	m.holds(dst, m.ofAll(func(r int) []byte { return noise(r, 6) }), "structs")
}

func view[T any](b bytes) memory.Buffer[T] { return must(memory.Reinterpret[T](b)) }

// terms is a rank's numbers. They are small, so that every order of combining them is exact.
func terms(t nd.Type, rank, n int) nd.Host {
	h, random := nd.NewHost(t, n), rand.New(rand.NewPCG(uint64(rank), uint64(n)))
	choices := []float64{1, 2, 1, 3, -1, -2}
	if t.IsUnsigned() {
		choices = choices[:4]
	}
	for i := range n {
		h.SetFloat(i, choices[random.IntN(len(choices))])
	}
	return h
}

// reduced is the reference.
func (m member) reduced(t nd.Type, op Op, n int) []byte {
	total := terms(t, 0, n).Floats()
	for r := 1; r < m.size; r++ {
		for i, x := range terms(t, r, n).Floats() {
			total[i] = map[Op]float64{Sum: total[i] + x, Mean: total[i] + x, Product: total[i] * x, Min: min(total[i], x), Max: max(total[i], x)}[op]
		}
	}
	h := nd.NewHost(t, n)
	for i, x := range total {
		if op == Mean {
			x /= float64(m.size)
		}
		h.SetFloat(i, x)
	}
	return h.Data
}

func (m member) reductions() {
	const t, width = nd.Float32, 4
	f := view[float32]
	for i, n := range []int{0, 1, 4 * m.size, 1023, 1024, 1025} {
		mine, want, root := terms(t, m.rank, n).Data, m.reduced(t, Sum, n), i%m.size

		dst := m.output(n*width, width)
		require.NoError(m, AllReduce(m.s, m.c, f(dst), f(m.input(mine, width)), Sum))
		m.holds(dst, want, "AllReduce", n)

		b := m.inOut(mine, width)
		require.NoError(m, AllReduce(m.s, m.c, f(b), f(b), Sum))
		m.holds(b, want, "AllReduce in place", n)

		b = m.inOut(mine, width)
		require.NoError(m, Reduce(m.s, m.c, f(b), f(b), Sum, root))
		if m.rank != root {
			want = mine
		}
		m.holds(b, want, "Reduce", n)
	}
	for _, n := range []int{0, 3, 601} {
		mine, want := terms(t, m.rank, n*m.size).Data, m.reduced(t, Sum, n*m.size)
		i, j := m.rank*n*width, (m.rank+1)*n*width

		dst := m.output(n*width, width)
		require.NoError(m, ReduceScatter(m.s, m.c, f(dst), f(m.input(mine, width)), Sum))
		m.holds(dst, want[i:j], "ReduceScatter", n)

		b := m.inOut(mine, width)
		require.NoError(m, ReduceScatter(m.s, m.c, f(b.Slice(i, j)), f(b), Sum))
		m.holds(b, slices.Concat(mine[:i], want[i:j], mine[j:]), "ReduceScatter in place", n)
	}
}

func allReduceOf[T Number](m member, b bytes, op Op) error {
	return AllReduce(m.s, m.c, view[T](b), view[T](b), op)
}

func (m member) types() {
	for i, c := range []struct {
		t         nd.Type
		op        Op
		allReduce func(member, bytes, Op) error
	}{
		{nd.Float16, Sum, allReduceOf[dtype.Float16]}, {nd.Int8, Min, allReduceOf[int8]}, {nd.Int64, Max, allReduceOf[int64]},
		{nd.Float32, Product, allReduceOf[float32]}, {nd.BFloat16, Mean, allReduceOf[dtype.BFloat16]},
		{nd.Uint8, Max, allReduceOf[uint8]}, {nd.Int32, Max, allReduceOf[int32]}, {nd.Uint32, Product, allReduceOf[uint32]},
		{nd.Uint64, Sum, allReduceOf[uint64]}, {nd.Float64, Mean, allReduceOf[float64]},
	} {
		if i > 2 && m.s.Context().Device().Software && !emulated(m.s.Context()) {
			break // such a device compiles slowly
		}
		const n = 75
		mine := terms(c.t, m.rank, n).Data
		b := m.inOut(mine, 0)
		if err := c.allReduce(m, b, c.op); nd.Computes(m.s, c.t) {
			require.NoError(m, err)
			m.holds(b, m.reduced(c.t, c.op, n), c.t, c.op)
		} else {
			require.ErrorIs(m, err, driver.ErrUnsupported)
			m.holds(b, mine, c.t)
		}
	}
}

func emulated(gpu *driver.Context) bool { return strings.HasPrefix(gpu.Device().Name, "emu") }

// order has sums that round, and so show the order and the width that they were taken in.
func (m member) order() {
	gputest.Require(m.T, m.s, ptx.FeatureIEEE)
	const n = 200
	for _, t := range []nd.Type{nd.Float32, nd.BFloat16} {
		total, want := make([]float32, n), nd.NewHost(t, n)
		var b bytes
		for r := range m.size {
			h := nd.NewHost(t, n)
			for i, x := range gputest.Random[float32](uint64(r), n) {
				h.SetFloat(i, math.Ldexp(float64(x), (i+r)%5))
				total[i] += float32(h.Float(i))
				want.SetFloat(i, float64(total[i]))
			}
			if r == m.rank {
				b = m.inOut(h.Data, t.Size())
			}
		}
		if t == nd.Float32 {
			require.NoError(m, allReduceOf[float32](m, b, Sum))
		} else {
			require.NoError(m, allReduceOf[dtype.BFloat16](m, b, Sum))
		}
		m.holds(b, want.Data, t)
	}
}

func (m member) pairs() {
	next, previous := (m.rank+1)%m.size, (m.rank+m.size-1)%m.size

	// Round a ring, where calls one by one would deadlock.
	var batch Batch
	sizes := []int{2500, 0, 5}
	var got []bytes
	for _, n := range sizes {
		require.NoError(m, Send(m.s, batch.On(m.c), m.input(noise(m.rank, n), 1), next))
	}
	for i, n := range sizes {
		got = append(got, m.output(n, 1))
		require.NoError(m, Receive(m.s, batch.On(m.c), got[i], previous))
	}
	require.NoError(m, batch.Run())
	for i, n := range sizes {
		m.holds(got[i], noise(previous, n), "ring", n)
	}

	// Down a chain, spoiling each buffer as soon as its Send returns.
	b := m.inOut(noise(m.rank, 99), 1)
	if m.rank > 0 {
		require.NoError(m, Receive(m.s, m.c, b, previous))
	}
	if next > 0 {
		require.NoError(m, Send(m.s, m.c, b, next))
		require.NoError(m, b.Clear(m.s))
	} else {
		m.holds(b, noise(0, 99), "chain")
	}
}

// streams has a slow stream produce the input, and then use the result and overwrite the input, with no events.
func (m member) streams() {
	const n = 300
	other := join(m.T, m.c)
	data := m.input(terms(nd.Float32, m.rank, n).Data, 4)
	src, dst, copied := m.output(4*n, 4), m.output(4*n, 4), m.output(4*n, 4)
	require.NoError(m, other.s.Call(func() { time.Sleep(5 * time.Millisecond) }))
	require.NoError(m, memory.Copy(other.s, src, data))
	require.NoError(m, AllReduce(m.s, m.c, view[float32](dst), view[float32](src), Sum))
	require.NoError(m, src.Clear(other.s))
	require.NoError(m, memory.Copy(other.s, copied, dst))
	other.holds(copied, m.reduced(nd.Float32, Sum, n))
}

func (m member) refusals() {
	s, c, n := m.s, m.c, m.size
	before := noise(0, 16*n+16)
	b := m.input(before, 0)
	x := view[int32](b)
	elsewhere := join(m.T, must(InProcess([]*driver.Context{stranger()}, patient))[0])
	closed := must(memory.Alloc[int32](s, 4))
	require.NoError(m, closed.Close())
	_, captured := c.Context().Capture(func(s *driver.Stream) error { return Broadcast(s, c, x, 0) })
	inBatch := func(calls func(Communicator)) error {
		var batch Batch
		calls(batch.On(c))
		return batch.Run()
	}
	for text, err := range map[string]error{
		"communicator is nil":   AllReduce(s, nil, x, x, Sum),
		"stream":                AllReduce(nil, c, x, x, Sum),
		"another context":       Broadcast(elsewhere.s, c, x, 0),
		"context":               Broadcast(s, c, elsewhere.input(before, 0), 0),
		"graph":                 captured,
		"Op(0) is no reduction": AllReduce(s, c, x, x, 0),
		"lose its fraction":     AllReduce(s, c, x, x, Mean),
		"one length":            AllReduce(s, c, x.Slice(0, 1), x.Slice(1, 3), Sum),
		"give both":             Reduce(s, c, x.Slice(0, 1), x.Slice(1, 3), Sum, m.rank),
		"overlap, and not":      AllReduce(s, c, x.Slice(0, 2), x.Slice(1, 3), Sum),
		"dst and src overlap":   AllToAll(s, c, x.Slice(0, n), x.Slice(0, n)),
		"use separate buffers":  AllGather(s, c, x.Slice(0, 2*n), x.Slice(1, 3)),
		"as long as dst":        ReduceScatter(s, c, x.Slice(0, 1), x.Slice(1, n+2), Sum),
		"as long as src":        AllGather(s, c, x.Slice(1, n+2), x.Slice(0, 1)),
		"the ranks divide":      AllToAll(s, c, x.Slice(0, n), x.Slice(n, n+n+1)),
		"no rank -1":            Broadcast(s, c, x, -1),
		fmt.Sprint("rank ", n):  Send(s, c, x, n),
		"wait for itself":       Send(s, c, x, m.rank),
		"buffer of its own":     inBatch(func(c Communicator) { _, _ = Send(s, c, x, 0), Receive(s, c, x, 0) }),
		"different streams":     inBatch(func(on Communicator) { _, _ = Send(s, on, x, 0), Send(c.Context().Stream(), on, x, 0) }),
		"no rank -2":            inBatch(func(c Communicator) { _, _ = AllReduce(s, c, x, x, Sum), Send(s, c, x, -2) }),
		"cannot be in a Batch":  inBatch(func(c Communicator) { _ = Barrier(s, c) }),
	} {
		assert.ErrorIs(m, err, driver.ErrInvalid, text)
		assert.ErrorContains(m, err, text)
	}
	assert.ErrorIs(m, Broadcast(s, c, closed, 0), driver.ErrClosed)
	m.holds(b, before, "refusals")
}

// stranger is a context that no communicator under test is on.
var stranger = sync.OnceValue(func() *driver.Context { return must(driver.Open("emu")) })

// failure is a way for a group of at least two to end. Each gets a new communicator.
type failure struct {
	name    string
	options Config
	seen    bool // it needs a transport that tells the other ranks
	test    func(member)
}

var errMine = errors.New("the data ran out")

var failureCases = []failure{
	{"Lengths", patient, true, func(m member) {
		b := m.inOut(make([]byte, 8+4*(m.rank/(m.size-1))), 0)
		err := allReduceOf[float32](m, b, Sum)
		require.ErrorIs(m, err, ErrMismatch)
		assert.ErrorContains(m, err, "AllReduce (Sum) of 3 float32")
	}},
	{"Roots", patient, true, func(m member) {
		require.ErrorIs(m, Broadcast(m.s, m.c, m.output(4, 0), min(m.rank, 1)), ErrMismatch)
	}},
	{"Kinds", patient, true, func(m member) {
		if m.rank == 0 {
			require.ErrorIs(m, Barrier(m.s, m.c), ErrMismatch)
		} else {
			require.ErrorIs(m, Broadcast(m.s, m.c, m.output(5000, 0), 1), ErrMismatch)
		}
	}},
	{"LongerSend", patient, true, func(m member) {
		var err error
		if m.rank == 0 {
			err = Send(m.s, m.c, m.input(noise(0, 5000), 0), 1)
		} else {
			err = Receive(m.s, m.c, m.input(noise(1, 3), 0), 0) // and writes nothing
		}
		require.ErrorIs(m, err, ErrMismatch)
	}},
	{"Abort", patient, true, func(m member) {
		if m.rank == 1 {
			m.c.Abort(errMine)
			require.ErrorIs(m, m.c.Err(), errMine)
		}
		err := Barrier(m.s, m.c)
		require.ErrorIs(m, err, ErrAborted)
		assert.ErrorContains(m, err, errMine.Error())
	}},
	{"EarlyClose", patient, true, func(m member) {
		if m.rank == 1 {
			_ = m.c.Close() // over MPI it hears that the others have failed
			return
		}
		err := Barrier(m.s, m.c)
		require.ErrorIs(m, err, ErrAborted)
		assert.ErrorContains(m, err, "rank 1 has closed")
	}},
	{"Hang", Config{Timeout: 300 * time.Millisecond}, false, func(m member) {
		if m.rank == 1 {
			if _, told := m.c.end().transport.(direct); told {
				<-m.c.end().life.Done()
				assert.ErrorIs(m, m.c.Err(), ErrTimeout)
			}
			m.c.Abort(nil)
			return
		}
		require.ErrorIs(m, Barrier(m.s, m.c), ErrTimeout)
	}},
}

func (f failure) run(t *testing.T, c Communicator) {
	t.Run(f.name, func(t *testing.T) {
		m, start := join(t, c), time.Now()
		f.test(m)
		require.Error(t, c.Err())
		require.ErrorIs(t, Barrier(m.s, c), c.Err(), "a failure lasts")
		require.NoError(t, c.Close())
		assert.Less(t, time.Since(start), 9*time.Second)
	})
}

// large moves more bytes than an int32 counts.
func (m member) large() {
	gputest.RequireLarge(m.T, m.s)
	size := int64(1<<31 + 5)
	if min(m.s.Context().Device().MaxBuffer, math.MaxInt) < size {
		m.Skip("the device's buffers are smaller")
	}
	n := int(size)
	b := must(memory.Alloc[byte](m.s, n))
	defer b.Close()
	tail := b.Slice(n-8, n)
	require.NoError(m, tail.Fill(m.s, 3))
	dst := must(memory.Alloc[byte](m.s, n))
	defer dst.Close()
	require.NoError(m, AllReduce(m.s, m.c, dst, b, Sum))
	m.holds(dst.Slice(n-9, n), append([]byte{0}, slices.Repeat([]byte{byte(3 * m.size)}, 8)...))
	require.NoError(m, tail.Fill(m.s, byte(7+m.rank)))
	require.NoError(m, Broadcast(m.s, m.c, b, 0))
	m.holds(tail, slices.Repeat([]byte{7}, 8))
}
