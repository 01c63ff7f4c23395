package ir

import (
	"fmt"
	"runtime"
	"strings"
)

// Pos is where in Go source an instruction was built. It holds the raw call
// stack, as few positions are ever printed and resolving one is slow.
type Pos struct{ stack [12]uintptr }

// Here returns the position of the kernel author's code that is running now.
// In a deferred call it is the position of the panic.
func Here() *Pos {
	p := new(Pos)
	runtime.Callers(3, p.stack[:])
	return p
}

// String returns "file:line" for the innermost call outside the builder.
func (p *Pos) String() string {
	if p != nil {
		frames := runtime.CallersFrames(p.stack[:])
		for more := true; more; {
			var f runtime.Frame
			if f, more = frames.Next(); f.File != "" && !inBuilder(f) {
				return fmt.Sprintf("%s:%d", f.File, f.Line)
			}
		}
	}
	return "unknown position"
}

func inBuilder(f runtime.Frame) bool {
	if strings.HasSuffix(f.File, "_test.go") {
		return false
	}
	const root = "github.com/oxicuda-go/oxicuda/"
	for _, prefix := range []string{"runtime.", "reflect.", root + "internal/", root + "ptx.", root + "ptx/", root + "oxicuda."} {
		if strings.HasPrefix(f.Function, prefix) {
			return true
		}
	}
	return false
}

// Error is a mistake in a kernel.
type Error struct {
	Pos *Pos
	Msg string
	// OutOfScope is set when the mistake is the use of a value or variable
	// outside the block that defines it.
	OutOfScope bool
}

// Error returns the position and the message.
func (e *Error) Error() string { return e.Pos.String() + ": " + e.Msg }

func errorf(in *Instr, format string, args ...any) *Error {
	return &Error{Pos: in.Pos, Msg: fmt.Sprintf(format, args...)}
}
