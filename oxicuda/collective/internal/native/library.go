// Package native loads MPI and NCCL, and calls their C functions without cgo.
package native

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Library is a shared library.
type Library struct {
	Path      string
	handle    uintptr
	functions map[string]uintptr
}

// Search says where a library may be, and what it must have.
type Search struct {
	Name      string   // for messages
	Variable  string   // if set, it has the only path to try
	Places    []string // paths, or names for the system to look up
	Global    bool     // libraries loaded later need its symbols
	Functions []string
}

// Load returns the first library that loads and has the functions.
func (s Search) Load() (*Library, error) {
	if chosen := os.Getenv(s.Variable); chosen != "" {
		s.Places = []string{chosen}
	}
	var tried []string
	for _, place := range s.Places {
		l, err := s.bind(place)
		if err == nil {
			return l, nil
		}
		tried = append(tried, fmt.Sprintf("%s (%s)", place, strings.TrimPrefix(err.Error(), place+": ")))
	}
	return nil, nd.Unsupported("%s did not load: tried %s; install it, or give its path in %s", s.Name, strings.Join(tried, ", "), s.Variable)
}

func (s Search) bind(path string) (*Library, error) {
	handle, err := open(path, s.Global)
	if err != nil {
		return nil, err
	}
	l := &Library{path, handle, map[string]uintptr{}}
	for _, name := range s.Functions {
		if l.functions[name] = l.Symbol(name); l.functions[name] == 0 {
			return nil, fmt.Errorf("it has no %s, so it is too old or something else", name)
		}
	}
	return l, nil
}

// Unload runs the library's exit handlers, which Go's own exit does not. It must not be called into again.
func (l *Library) Unload() error { return unload(l.handle) }

// Symbol returns the address of a function or variable, or zero.
func (l *Library) Symbol(name string) uintptr { return lookup(l.handle, name) }

// Call calls a function that the library has. Arguments may be Go pointers, if they
// are converted in the call expression.
//
//go:uintptrescapes
func (l *Library) Call(name string, args ...uintptr) uintptr {
	f, bound := l.functions[name]
	if !bound {
		f = l.Symbol(name)
	}
	return call(f, args)
}

// WithStruct returns the arguments for a call that has, before args[at], a struct of
// more than two words by value. There are at most six others. Keep words alive until it returns.
func WithStruct(args []uintptr, at int, words []uintptr) []uintptr {
	if runtime.GOARCH == "amd64" { // on the stack, after the six registers
		all := make([]uintptr, 6, 6+len(words))
		copy(all, args)
		return append(all, words...)
	}
	return append(append(args[:at:at], uintptr(unsafe.Pointer(&words[0]))), args[at:]...)
}

// Bytes returns memory outside Go's heap.
func Bytes(address uintptr, n int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), n)
}

// String copies a C string.
func String(address uintptr) string {
	n := 0
	for address != 0 && Bytes(address+uintptr(n), 1)[0] != 0 {
		n++
	}
	return string(Bytes(address, n))
}
