package tensor

import (
	"math"
	"sync"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// Autocast calls f, in which products, convolutions, attention and recurrent layers
// compute in t, which is Float16 or BFloat16. Float32 turns that off again. Sums and
// losses give float32, and the other operations keep their operands' types.
//
// Weights stay as they are, and so do their gradients' types. Each is cast once in the
// outermost Autocast, unless it changes in place meanwhile.
func (e *Engine) Autocast(t Type, f func()) {
	e.with(func(m *modes) {
		if m.lower = nd.Type(t); t == Float32 {
			m.lower = 0
		} else if t == 0 {
			m.lower = math.MaxUint8 // which the first product refuses
		}
		if m.casts == nil {
			m.casts = new(casts)
		}
	}, f)
}

// factorType returns the type that operands are multiplied in.
func (c *call) factorType(operands ...value) (t nd.Type) {
	for _, x := range operands {
		t = promote(t, x.Type)
	}
	switch {
	case c.lower == 0 || !t.IsFloat() || t == nd.Float64:
		return t
	case c.lower != nd.Float16 && c.lower != nd.BFloat16:
		refuse("Autocast was given %v; it takes Float16, BFloat16 or Float32", c.lower)
	}
	return c.lower
}

// sumType returns the type of a sum or a loss of floats.
func (c *call) sumType(t nd.Type) nd.Type {
	if c.lower != 0 {
		return each.Computed(t)
	}
	return t
}

// casts is the copies of parameters that an Autocast has made.
type casts struct {
	mu     sync.Mutex
	copies map[castKey]versioned
}

// castKey names a run of a parameter's bytes, whatever view they are seen through.
type castKey struct {
	store        *storage
	offset, size int
	to           nd.Type
}

// factor is cast, which in an Autocast copies a parameter only once.
func (c *call) factor(x value, t nd.Type) value {
	if x.Absent() || x.Type == t || c.casts == nil || !x.store.parameter.Load() || !dense(x.Array) {
		return c.cast(x, t)
	}
	offset, _ := memory.Distance(x.store.data, x.Data)
	key, version := castKey{x.store, offset, x.Len(), t}, x.store.version.Load()
	c.casts.mu.Lock()
	defer c.casts.mu.Unlock()
	known, ok := c.casts.copies[key]
	if !ok || known.version != version {
		stale := known
		known = versioned{c.cast(x, t).retain(), version}
		stale.release()
		if c.casts.copies == nil {
			c.casts.copies = map[castKey]versioned{}
		}
		c.casts.copies[key] = known
	}
	known.Shape, known.Strides = x.Shape, x.Strides
	return c.hold(known.value)
}

// fresh returns an empty set in place of any.
func (cs *casts) fresh() *casts {
	if cs == nil {
		return nil
	}
	return new(casts)
}

func (cs *casts) release() {
	if cs == nil {
		return
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, v := range cs.copies {
		v.release()
	}
	cs.copies = nil
}
