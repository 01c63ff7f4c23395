package cuda

import (
	"maps"
	"sync"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// trampoline is the one C function behind every host callback, since a process
// can make only a few thousand. Its argument is an id in callbacks.
var trampoline = sync.OnceValue(func() dynlib.Func {
	return dynlib.NewCallback(func(id uintptr) {
		if f := callbacks.take(id); f != nil {
			f()
		}
	})
})

var callbacks = callbackTable{pending: make(map[uintptr]callback)}

// callbackTable holds the functions that streams have yet to reach.
type callbackTable struct {
	mu      sync.Mutex
	last    uintptr
	pending map[uintptr]callback
}

type callback struct {
	owner *queue
	f     func()
}

func (t *callbackTable) add(owner *queue, f func()) (id uintptr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last++
	t.pending[t.last] = callback{owner, f}
	return t.last
}

// take removes and returns a function, or nil if it has been dropped.
func (t *callbackTable) take(id uintptr) func() {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.pending[id].f
	delete(t.pending, id)
	return f
}

// drop forgets the functions of a faulted queue, which the driver never calls.
func (t *callbackTable) drop(owner *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.pending, func(_ uintptr, c callback) bool { return c.owner == owner })
}
