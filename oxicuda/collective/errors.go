package collective

import (
	"errors"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
)

// The ways in which a communicator fails, besides its device's.
var (
	ErrTimeout  = errors.New("a rank did not answer in time")
	ErrMismatch = errors.New("the ranks disagree")
	ErrAborted  = errors.New("the communicator was aborted") // by Abort, by another rank's failure, or by the library beneath
)

// failures is the kinds that reach other ranks as they are.
var failures = []error{ErrMismatch, ErrTimeout, ErrAborted}

var errClosed = fmt.Errorf("the communicator is %w", driver.ErrClosed)

func errLeft(rank int) error {
	return fmt.Errorf("%w: rank %d has closed its communicator; make the same calls on every rank", ErrAborted, rank)
}

// heard returns what a rank's failure becomes on the others.
func heard(rank int, cause error) error {
	if slices.ContainsFunc(failures, func(kind error) bool { return errors.Is(cause, kind) }) {
		return fmt.Errorf("from rank %d: %w", rank, cause)
	}
	return fmt.Errorf("%w: rank %d failed: %w", ErrAborted, rank, cause)
}

func (c *communicator) wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("collective.%s on rank %d: %w", op, c.rank, err)
}

func wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("collective.%s: %w", op, err)
}
