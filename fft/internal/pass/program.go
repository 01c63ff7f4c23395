package pass

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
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

// Bytes returns a buffer's bytes.
func Bytes[T any](b memory.Buffer[T]) memory.Buffer[byte] {
	bytes, _ := memory.Reinterpret[byte](b) // anything is whole, aligned bytes
	return bytes
}

// Close frees the tables, after the work already enqueued.
func (p *Program) Close() {
	for _, st := range p.stages {
		for _, x := range st.parts {
			x.numbers.Close()
			x.indices.Close()
		}
	}
}

// Touches reports whether the program reads Src and writes Dst. A hook may do neither.
func (p *Program) Touches() (src, dst bool) {
	last := p.stages[len(p.stages)-1].parts
	return p.stages[0].parts[0].reads, last[len(last)-1].writes
}

// Call is the arguments of one run, which the caller has checked.
type Call struct {
	Dst, Src  memory.Buffer[byte]
	Conjugate bool    // what the first pass loads and the last stores
	Scale     float64 // of what the last pass stores
}

// run is a call in progress.
type run struct {
	*Program
	Call
	s       *driver.Stream
	buffers [buffers]memory.Buffer[byte]
}

// Run enqueues the passes. Those that take arguments of their own get args.
func (p *Program) Run(s *driver.Stream, c Call, args ...any) (err error) {
	r := run{p, c, s, [buffers]memory.Buffer[byte]{Src: c.Src, Dst: c.Dst}}
	defer r.close()
	var used [buffers]bool
	for i := range p.stages {
		from, between, to := p.stages[i].buffers(c)
		used[from], used[between], used[to] = true, true, true
	}
	for b, n := range p.scratch {
		if n > 0 && used[b] {
			if r.buffers[b], err = memory.Scratch[byte](s, n*p.stages[0].Tile.Precision.ComplexSize()); err != nil {
				return err
			}
		}
	}
	for i := 0; i < len(p.stages) && err == nil; i++ {
		if st := &p.stages[i]; st.Then != nil {
			err = st.runJoined(&r, r.factors(i))
		} else {
			err = st.run(&r, r.factors(i), args)
		}
	}
	return err
}

func (r *run) close() {
	for _, scratch := range r.buffers[Work:] {
		scratch.Close()
	}
}

// factors is what a stage multiplies by: the imaginary parts that it loads, and the two parts that it stores.
type factors struct{ sign, re, im float64 }

func (r *run) factors(stage int) factors {
	f, sign := factors{1, 1, 1}, 1.0
	if r.Conjugate {
		sign = -1
	}
	if stage == 0 {
		f.sign = sign
	}
	if stage == len(r.stages)-1 {
		f.re, f.im = r.Scale, sign*r.Scale
	}
	return f
}
