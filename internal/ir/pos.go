package ir

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Pos is where in Go source an instruction was built. It holds the raw call
// stack, as few positions are ever printed and resolving one is slow.
type Pos struct{ stack [24]uintptr }

// Here returns the position of the kernel author's code that is running now.
// In a deferred call it is the position of the panic. Only package ptx calls it.
func Here() *Pos {
	p := new(Pos)
	runtime.Callers(1, p.stack[:])
	return p
}

// String returns "file:line" for the innermost call outside the builder.
func (p *Pos) String() string {
	if p != nil {
		// The first two frames are in this package and in ptx. They are known by
		// their folders, as a closure made in an inlined function is named after the caller.
		frames := runtime.CallersFrames(p.stack[:])
		here, _ := frames.Next()
		builder, more := frames.Next()
		for more {
			var f runtime.Frame
			if f, more = frames.Next(); !inRuntime(f) && !inUmbrella(f) && !beside(f, here) && !beside(f, builder) {
				return fmt.Sprintf("%s:%d", f.File, f.Line)
			}
		}
	}
	return "unknown position"
}

func inRuntime(f runtime.Frame) bool {
	return f.File == "" || strings.HasPrefix(f.Function, "runtime.") || strings.HasPrefix(f.Function, "reflect.")
}

// inUmbrella reports whether f is a function that only forwards to package ptx.
func inUmbrella(f runtime.Frame) bool {
	return strings.HasPrefix(f.Function, "github.com/oxicuda-go/oxicuda/oxicuda.")
}

// beside reports whether f is in other's folder or below it, and not in a test.
func beside(f, other runtime.Frame) bool {
	return strings.HasPrefix(f.File, path.Dir(other.File)+"/") && !strings.HasSuffix(f.File, "_test.go")
}

// Error is a mistake in a kernel.
type Error struct {
	Pos *Pos
	Msg string
}

// Error returns the position and the message.
func (e *Error) Error() string { return e.Pos.String() + ": " + e.Msg }

func errorf(in *Instr, format string, args ...any) *Error {
	return &Error{Pos: in.Pos, Msg: fmt.Sprintf(format, args...)}
}
