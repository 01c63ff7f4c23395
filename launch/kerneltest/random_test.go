package kerneltest_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// TestRandomKernels holds the passes to the builder's meaning. Each program is
// generated as pairs of closures: one builds a piece, and one evaluates it in Go.
func TestRandomKernels(t *testing.T) {
	const threads = 32
	d := onDevice(t)
	for seed := range uint64(d.size(100, 200)) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), promises: d.promises()}
		program := g.block(3, 12)
		data := gputest.Random[int32](seed, inputLen)
		want := make([]uint32, threads*outputLen)
		for thread := range threads {
			program.run(&machine{thread, data, want[thread*outputLen:], map[int]any{}})
		}
		bothWidths(t, strconv.Itoa(int(seed)), func(d device) {
			d.Parallel() // compiling takes most of the time
			got := inOut(d, make([]uint32, len(want)))
			d.launch(func(k *ptx.Builder, in ptx.In[int32], out ptx.InOut[uint32]) {
				if seed%2 == 0 {
					k.SetBlock(threads)
				}
				program.build(&tracer{k, in, out, map[int]any{}})
			}, oneBlock(threads), input(d, data), got)
			expect(d, got, func(i int) uint32 { return want[i] })
		})
	}
}

const (
	inputLen  = 512
	outputLen = 16 // for each thread
)

// tracer is the state of a program that is being built, and machine of one thread that runs it in Go.
type (
	tracer struct {
		*ptx.Builder
		in    ptx.In[int32]
		out   ptx.InOut[uint32]
		names map[int]any
	}
	machine struct {
		thread int
		in     []int32
		out    []uint32
		names  map[int]any
	}
)

type exit int

const (
	fellThrough exit = iota
	broke
	returned
)

type statement struct {
	build func(*tracer)
	run   func(*machine) exit
}

// name is a value or a variable that is in scope.
type name struct {
	id      int
	zero    any // of its type
	mutable bool
}

type generator struct {
	*rand.Rand
	promises
	scope        []name
	names, loops int
}

func (g *generator) declare(zero any, mutable bool) int {
	g.names++
	g.scope = append(g.scope, name{g.names, zero, mutable})
	return g.names
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func pickName[T any](g *generator, mutable bool) (name, bool) {
	fit := slices.DeleteFunc(slices.Clone(g.scope), func(n name) bool { return n.zero != any(*new(T)) || mutable && !n.mutable })
	if len(fit) == 0 {
		return name{}, false
	}
	return pick(g, fit...), true
}

func (g *generator) block(depth, length int) statement {
	outer := len(g.scope)
	list := tabulate(length, func(int) statement { return g.statement(depth) })
	for _, n := range g.scope[outer:] { // so that no variable's last value goes unseen
		if _, ok := n.zero.(int); ok {
			list = append(list, record(g, convertExpr[uint32](named[int](n))))
		}
	}
	g.scope = g.scope[:outer]
	return statement{
		func(b *tracer) {
			for _, s := range list {
				s.build(b)
			}
		},
		func(m *machine) (e exit) {
			for i := 0; i < len(list) && e == fellThrough; i++ {
				e = list[i].run(m)
			}
			return e
		},
	}
}

func (g *generator) statement(depth int) statement {
	switch n := g.IntN(20); {
	case n < 3 && depth > 0:
		return branch(g.condition(2), g.block(depth-1, g.IntN(4)), g.block(depth-1, g.IntN(3)))
	case n < 6 && depth > 0:
		return g.loop(depth)
	case n == 6 && g.loops > 0:
		return branch(g.condition(1), statement{(*tracer).Break, func(*machine) exit { return broke }}, g.block(0, g.IntN(2)))
	case n == 7 && depth == 0 && g.IntN(4) == 0:
		return branch(g.condition(1), statement{(*tracer).Return, func(*machine) exit { return returned }}, g.block(0, 0))
	case n < 11:
		return record(g, pick(g, wordOf[int], wordOf[int], wordOf[int32], wordOf[uint32], wordOf[int8], wordOf[uint16], floatWord)(g))
	case n == 11:
		return assign(g, g.condition(2))
	case n == 12:
		return assign(g, g.float(2))
	case n == 13:
		return assign(g, integer[int32](g, 2))
	case n == 14:
		return assign(g, integer[int8](g, 2))
	}
	return assign(g, integer[int](g, 2))
}

// assign sets a variable, or makes one, or names the value.
func assign[T ptx.Scalar](g *generator, x expr[T]) statement {
	target, exists := pickName[T](g, true)
	id, build := target.id, func(b *tracer) { lookUp[ptx.Var[T]](b.names, target.id).Set(x.build(b)) }
	if !exists || g.IntN(3) == 0 {
		mutable := g.IntN(3) > 0
		id = g.declare(*new(T), mutable)
		build = func(b *tracer) { b.names[id] = x.build(b) }
		if mutable {
			build = func(b *tracer) { b.names[id] = ptx.NewVar(x.build(b)) }
		}
	}
	return statement{build, func(m *machine) exit {
		m.names[id] = x.eval(m)
		return fellThrough
	}}
}

func lookUp[T any](names map[int]any, id int) T {
	x, _ := names[id].(T)
	return x
}

// record mixes a word into one of the thread's outputs.
func record(g *generator, x expr[uint32]) statement {
	slot := g.IntN(outputLen)
	return statement{
		func(b *tracer) {
			i := b.GlobalIdx().X.MulC(outputLen).AddC(slot)
			b.out.Set(i, b.out.At(i).MulC(31).Add(x.build(b)))
		},
		func(m *machine) exit {
			m.out[slot] = m.out[slot]*31 + x.eval(m)
			return fellThrough
		},
	}
}

func branch(cond expr[bool], then, otherwise statement) statement {
	return statement{
		func(b *tracer) { b.If(cond.build(b), func() { then.build(b) }).Else(func() { otherwise.build(b) }) },
		func(m *machine) exit { return either(cond.eval(m), then, otherwise).run(m) },
	}
}

func (g *generator) loop(depth int) statement {
	from, to := withConstant(integer[int](g, 1), 5, remOp[int]()), withConstant(integer[int](g, 1), 7, andOp[int]())
	step, outer := 1+g.IntN(3), len(g.scope)
	id := g.declare(0, false)
	g.loops++
	body := g.block(depth-1, 1+g.IntN(5))
	g.loops--
	g.scope = g.scope[:outer]
	return statement{
		func(b *tracer) {
			for i := range b.Stride(from.build(b), to.build(b), b.Int(step)) {
				b.names[id] = i
				body.build(b)
			}
		},
		func(m *machine) (e exit) {
			for i, end := from.eval(m), to.eval(m); i < end && e == fellThrough; i += step {
				m.names[id] = i
				e = body.run(m)
			}
			return either(e == broke, fellThrough, e)
		},
	}
}
