package nd

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
)

// Invalid returns an error that matches [driver.ErrInvalid].
func Invalid(format string, args ...any) error { return failure(driver.ErrInvalid, format, args) }

// Unsupported returns an error that matches [driver.ErrUnsupported].
func Unsupported(format string, args ...any) error {
	return failure(driver.ErrUnsupported, format, args)
}

// Limit returns an error that matches [driver.ErrLimit].
func Limit(format string, args ...any) error { return failure(driver.ErrLimit, format, args) }

// kinded matches a kind of error without repeating its text, which speaks of devices.
type kinded struct {
	kind error
	text string
}

func (e *kinded) Error() string { return e.text }
func (e *kinded) Unwrap() error { return e.kind }

func failure(kind error, format string, args []any) error {
	return &kinded{kind, fmt.Sprintf(format, args...)}
}
