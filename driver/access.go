package driver

import "github.com/oxicuda-go/oxicuda/internal/rt"

func init() {
	rt.ContextOf = func(c any) *rt.Context { return c.(*Context).inner() }
	rt.StreamOf = func(s any) *rt.Stream { return s.(*Stream).inner() }
	rt.FunctionOf = func(f any) *rt.Function { return f.(*Function).inner() }
}

// The inner methods pass nil on, which the runtime reports as an error.

func (c *Context) inner() *rt.Context {
	if c == nil {
		return nil
	}
	return c.impl
}

func (s *Stream) inner() *rt.Stream {
	if s == nil {
		return nil
	}
	return s.impl
}

func (e *Event) inner() *rt.Event {
	if e == nil {
		return nil
	}
	return e.impl
}

func (m *Module) inner() *rt.Module {
	if m == nil {
		return nil
	}
	return m.impl
}

func (f *Function) inner() *rt.Function {
	if f == nil {
		return nil
	}
	return f.impl
}
