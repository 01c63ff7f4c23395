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
	runtime.Callers(2, p.stack[:])
	return p
}

// String returns "file:line" for the innermost call outside the builder.
func (p *Pos) String() string {
	if p != nil {
		frames := runtime.CallersFrames(p.stack[:])
		f, more := frames.Next()
		for builder := path.Dir(f.File) + "/"; more; {
			if f, more = frames.Next(); f.File != "" && !inBuilder(f, builder) {
				return fmt.Sprintf("%s:%d", f.File, f.Line)
			}
		}
	}
	return "unknown position"
}

// inBuilder knows the builder by its folder, since a closure that is made in an
// inlined function is named after the caller.
func inBuilder(f runtime.Frame, folder string) bool {
	if strings.HasSuffix(f.File, "_test.go") {
		return false
	}
	for _, prefix := range []string{"runtime.", "reflect.", "github.com/oxicuda-go/oxicuda/internal/"} {
		if strings.HasPrefix(f.Function, prefix) {
			return true
		}
	}
	return strings.HasPrefix(f.File, folder)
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
