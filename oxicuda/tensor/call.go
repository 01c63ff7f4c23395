package tensor

import (
	"sync"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// call is one operation, or one step of a backward pass. It holds its operands and
// whatever it allocates until it ends, when only what others have retained is left.
//
// A call fails by panicking with a failure, which never leaves the package: [call.try]
// makes an error of it. So an operation is written as its arithmetic.
type call struct {
	*modes
	name  string
	e     *Engine
	home  *Engine // the one that runs its gradient
	in    []value // an optional operand may be absent
	edges []edge  // of the operands
	held  []*storage
	inner *Engine // see compose

	tracks bool // an operand requires a gradient, and that is being recorded
	rule   rule
	saved  []value
}

// failure ends a call. A carried error is an operand's, and already names its operation.
type failure struct {
	err     error
	carried bool
}

func check(err error) {
	if err != nil {
		panic(failure{err: err})
	}
}

func carry(err error) {
	if err != nil {
		panic(failure{err, true})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// refuse fails with an error that matches driver.ErrInvalid.
func refuse(format string, args ...any) { check(nd.Invalid(format, args...)) }

var calls = sync.Pool{New: func() any { return new(call) }}

// do runs an operation on e, or if that is nil on its operands' engine.
func do(name string, e *Engine, in []*Tensor, f func(*call)) (*Engine, error) {
	c := calls.Get().(*call)
	defer calls.Put(c)
	defer c.end()
	c.name, c.e = name, e
	err := c.try(func() {
		c.begin(in)
		f(c)
	})
	return c.e, err
}

// run is an operation with one result.
func run(name string, f func(*call) value, in ...*Tensor) *Tensor { return runOn(name, nil, f, in...) }

func runOn(name string, e *Engine, f func(*call) value, in ...*Tensor) *Tensor {
	var result [1]*Tensor
	if e, err := do(name, e, in, func(c *call) { c.publish(result[:], f(c)) }); err != nil {
		return &Tensor{e: e, err: err}
	}
	return result[0]
}

// runAll is an operation with n results.
func runAll(name string, n int, f func(*call) []value, in ...*Tensor) []*Tensor {
	results := make([]*Tensor, n)
	if e, err := do(name, nil, in, func(c *call) { c.publish(results, f(c)...) }); err != nil {
		for i := range results {
			results[i] = &Tensor{e: e, err: err}
		}
	}
	return results
}

// perform is an operation with none.
func perform(name string, f func(*call), in ...*Tensor) error {
	_, err := do(name, nil, in, f)
	return err
}

// try calls f, and returns its failure after noting it in the scope.
func (c *call) try(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			if r.carried {
				err = c.e.note(r.err)
			} else {
				err = c.e.report(c.name, r.err)
			}
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// begin settles the engine, and takes hold of the operands.
func (c *call) begin(in []*Tensor) {
	given := c.e != nil
	for _, t := range in {
		if !given && t.Engine() != nil && (c.e == nil || t.e.sees(c.e)) {
			c.e = t.e
		}
	}
	for _, t := range in {
		if t != nil {
			carry(t.err)
		}
	}
	if c.e == nil && len(in) > 0 {
		check(errNil)
	}
	c.modes, c.home = must(c.e.state()), c.e.public()
	for _, t := range in {
		if t != nil && t.e != nil && !given && !c.e.sees(t.e) {
			refuse("the operands are of different engines, and neither is a fork of the other; bring one over with On")
		}
		v, from := c.take(t)
		c.in, c.edges = append(c.in, v), append(c.edges, from)
		c.tracks = c.tracks || from.node != nil && !c.noGrad
		c.frame.reads(v)
	}
}

// take holds t's elements until the call ends, and returns an edge for the caller to release.
func (c *call) take(t *Tensor) (value, edge) {
	if t == nil {
		return value{}, edge{}
	}
	carry(t.err)
	if t.e == nil {
		check(errNil)
	}
	v, from, ok := t.hold()
	if !ok {
		check(errClosed)
	}
	c.held = append(c.held, v.store)
	return v, from
}

// borrow holds the elements of a tensor that gets no gradient.
func (c *call) borrow(t *Tensor) value {
	v, from := c.take(t)
	from.release()
	return v
}

func (c *call) end() {
	c.inner.Close()
	for _, s := range c.held {
		s.release()
	}
	for _, from := range c.edges {
		from.release()
	}
	*c = call{in: emptied(c.in), edges: emptied(c.edges), held: emptied(c.held), saved: emptied(c.saved)}
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// arg returns an operand that is not optional.
func (c *call) arg(i int) value {
	if c.in[i].Absent() {
		check(errNil)
	}
	return c.in[i]
}

// wants reports whether the call is recording for that operand's gradient.
func (c *call) wants(i int) bool { return c.tracks && c.edges[i].node != nil }

// record gives the results a gradient. The rule reaches elements only through those saved.
func (c *call) record(r rule, saved ...value) {
	if c.tracks {
		c.rule, c.saved = r, append(c.saved, saved...)
	}
}

// publish makes tensors of the results.
func (c *call) publish(tensors []*Tensor, results ...value) {
	var n *node
	if c.rule != nil {
		n = c.newNode(results)
		defer n.release()
	}
	for i, v := range results {
		from := edge{n, i}
		if !v.Type.IsFloat() {
			from = edge{}
		}
		tensors[i] = c.e.own(v, from)
	}
}

// compose is an operation that is made of others. F takes the operands on an engine of
// its own, whose tensors go when it returns, so other goroutines' scopes are not disturbed.
func compose(name string, f func(c *call, in []*Tensor) *Tensor, in ...*Tensor) (result *Tensor) {
	e, err := do(name, nil, in, func(c *call) {
		c.arg(0)
		c.inner = c.e.child(c.modes)
		c.inner.owner = c.e.public()
		c.inner.enter()
		t := f(c, c.operandsOn(c.inner))
		check(c.inner.Err())
		v, from := c.take(t)
		defer from.release()
		result = c.e.own(v, from)
	})
	if err != nil {
		return &Tensor{e: e, err: err}
	}
	return result
}

// operandsOn returns new tensors of e's innermost scope that stand for the operands.
func (c *call) operandsOn(e *Engine) []*Tensor { return tensorsOn(e, c.in, c.edges) }

// tensorsOn makes tensors of values, and nil of absent ones. The edges may be nil.
func tensorsOn(e *Engine, values []value, edges []edge) []*Tensor {
	tensors := make([]*Tensor, len(values))
	for i, v := range values {
		switch {
		case v.Absent():
		case edges == nil:
			tensors[i] = e.own(v, edge{})
		default:
			tensors[i] = e.own(v, edges[i])
		}
	}
	return tensors
}
