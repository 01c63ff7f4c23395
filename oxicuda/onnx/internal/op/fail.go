package op

import (
	"fmt"
	"runtime"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

type failure struct{ err error }

// Fail ends planning with the error, unless that is nil.
func Fail(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must returns x, or fails.
func Must[T any](x T, err error) T {
	Fail(err)
	return x
}

// Require fails unless ok, because the model or its inputs break ONNX's rules.
func Require(ok bool, format string, args ...any) {
	if !ok {
		Fail(nd.Invalid(format, args...))
	}
}

// Unsupported fails, because the model asks for something that is not implemented.
func Unsupported(format string, args ...any) { Fail(nd.Unsupported(format, args...)) }

// Try returns f's failure, after the name of what failed unless that is nil. A file can get more wrong than operators
// have messages for, and must not end the process, so an index out of range is a failure too.
func Try(what any, f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
			return
		case failure:
			err = r.err
		case runtime.Error:
			err = nd.Invalid("its operands or attributes do not fit each other (%v)", r)
		case error: // from a bad view
			err = r
		default:
			err = nd.Invalid("%v", r)
		}
		if what != nil {
			err = fmt.Errorf("%v: %w", what, err)
		}
	}()
	f()
	return nil
}

// NeedError is how [Value.Read] asks for elements that only a run can give.
type NeedError struct{ Value *Value }

func (e *NeedError) Error() string {
	return fmt.Sprintf("the elements of %v are not known yet", e.Value)
}
