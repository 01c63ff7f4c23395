package pass

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
)

// Schedule is a list of passes, and the scratch that they need.
type Schedule struct {
	Passes  []Pass
	Scratch [buffers]int // complex numbers in each scratch buffer
}

// Program is a schedule that is ready to run on one context. It is safe for concurrent use.
type Program struct {
	stages  []stage
	scratch [buffers]int
	maxGrid int
}

type stage struct {
	Pass
	*needs
	code    *kernel
	numbers memory.Buffer[byte]
	indices memory.Buffer[int32]
}

// Compile compiles the passes, in parallel, and uploads their tables.
func (s Schedule) Compile(gpu *driver.Context) (*Program, error) {
	if n, limit := slices.Max(s.Scratch[:]), gpu.Device().MaxBuffer; int64(n) > limit/int64(s.Passes[0].Tile.Precision.ComplexSize()) {
		return nil, fmt.Errorf("%w: each call needs scratch for %d complex numbers, and the device's largest buffer has %d bytes; "+
			"use a smaller batch, or lengths with small factors", driver.ErrLimit, n, limit)
	}
	// The uploads have a stream of their own, so that they wait for none of the caller's work.
	stream, err := gpu.NewStream()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	const mostBlocks = 1 << 19 // more could make the thread count need wide indices
	p := &Program{make([]stage, len(s.Passes)), s.Scratch, min(gpu.Device().MaxGrid[0], mostBlocks)}
	errs := make([]error, len(s.Passes))
	var preparing sync.WaitGroup
	for i, pass := range s.Passes {
		preparing.Go(func() { errs[i] = p.stages[i].prepare(stream, pass) })
	}
	preparing.Wait()
	if err := cmp.Or(cmp.Or(errs...), stream.Wait(context.Background())); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (st *stage) prepare(s *driver.Stream, p Pass) (err error) {
	st.Pass, st.code = p, p.kernel()
	if err := launch.Compile(s.Context(), st.code.Kernel); err != nil {
		return err
	}
	st.needs = st.code.needs.Load()
	if st.indices, err = memory.From(s, st.needs.indices.Values()); err != nil {
		return err
	}
	numbers := st.needs.numbers.Values()
	if p.Tile.Precision == arith.Double {
		st.numbers, err = upload(s, numbers)
		return err
	}
	rounded := make([]complex64, len(numbers))
	for i, x := range numbers {
		rounded[i] = complex64(x)
	}
	st.numbers, err = upload(s, rounded)
	return err
}

func upload[T any](s *driver.Stream, host []T) (memory.Buffer[byte], error) {
	b, err := memory.From(s, host)
	return Bytes(b), err
}

// Bytes returns a buffer's bytes.
func Bytes[T any](b memory.Buffer[T]) memory.Buffer[byte] {
	bytes, _ := memory.Reinterpret[byte](b) // anything is whole, aligned bytes
	return bytes
}

// Close frees the tables, after the work already enqueued.
func (p *Program) Close() {
	for _, st := range p.stages {
		st.numbers.Close()
		st.indices.Close()
	}
}

// Touches reports whether the program reads Src and writes Dst. A hook may do neither.
func (p *Program) Touches() (src, dst bool) {
	return p.stages[0].reads, p.stages[len(p.stages)-1].writes
}

// Call is the arguments of one run, which the caller has checked.
type Call struct {
	Dst, Src  memory.Buffer[byte]
	Conjugate bool    // what the first pass loads and the last stores
	Scale     float64 // of what the last pass stores
}

// Run enqueues the passes. Those that take arguments of their own get args.
func (p *Program) Run(s *driver.Stream, c Call, args ...any) (err error) {
	all := [buffers]memory.Buffer[byte]{Src: c.Src, Dst: c.Dst}
	defer func() {
		all[Work].Close()
		all[Spare].Close()
		all[Tangled].Close()
	}()
	for b, n := range p.scratch {
		if n > 0 {
			if all[b], err = memory.Scratch[byte](s, n*p.stages[0].Tile.Precision.ComplexSize()); err != nil {
				return err
			}
		}
	}
	sign := 1.0
	if c.Conjugate {
		sign = -1
	}
	for i := range p.stages {
		st, factors := &p.stages[i], [3]float64{1, 1, 1}
		if i == 0 {
			factors[0] = sign
		}
		if i == len(p.stages)-1 {
			factors[1], factors[2] = c.Scale, sign*c.Scale
		}
		tiles, most := kit.CeilDiv(st.Lines, st.Tile.Lines), p.maxGrid/st.Tile.Cluster()
		// A kernel that looped over tiles would keep every index in a register between them.
		for first := 0; first < tiles; first += most {
			if err := st.launch(s, all[st.To], all[st.From], factors, first, min(tiles-first, most), args); err != nil {
				return err
			}
		}
	}
	return nil
}

func (st *stage) launch(s *driver.Stream, out, in memory.Buffer[byte], factors [3]float64, first, tiles int, extra []any) error {
	args := kit.Args()
	add := addReals[float32]
	if st.Tile.Precision == arith.Double {
		add = addReals[float64]
	}
	add(args, st.numbers)
	launch.AddBuffer(args, st.indices)
	add(args, in)
	add(args, out)
	args.AddFloats(factors[:]...)
	step := 1
	if st.Backward {
		first, step = kit.CeilDiv(st.Lines, st.Tile.Lines)-1-first, -1
	}
	args.AddInts(first, step, st.Lines, step*st.Ahead)
	if st.Hooks != nil || st.Args {
		args.Add(extra...)
	}
	return kit.Run(s, st.code.Kernel, launch.Grid(tiles*st.Tile.Cluster()).Shared(st.shared), args)
}

func addReals[F float32 | float64](args *launch.Args, b memory.Buffer[byte]) {
	reals, _ := memory.Reinterpret[F](b) // it was a buffer of these, or of pairs of them
	launch.AddBuffer(args, reals)
}
