package validate

import (
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend"
)

// call is the name of the method being checked. Each check is safe on any tensor, so
// several can be made at once and the first failure reported.
type call string

// operand is a tensor and its name in that method.
type operand struct {
	name string
	backend.Tensor
}

// withOptional returns the required operands, and then t unless it is absent.
func withOptional(name string, t backend.Tensor, required ...operand) []operand {
	if t.IsZero() {
		return required
	}
	return append(required, operand{name, t})
}

func (c call) invalid(format string, args ...any) error {
	return fmt.Errorf("backend.%s: %w: %s", c, backend.ErrInvalid, fmt.Sprintf(format, args...))
}

func (c call) known(op fmt.Stringer, ok bool) error {
	if !ok {
		return c.invalid("there is no %v; use one of package backend's constants", op)
	}
	return nil
}

func (c call) finite(name string, x float32) error {
	if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
		return c.invalid("%s is %v; it must be finite", name, x)
	}
	return nil
}

func (c call) present(operands ...operand) error {
	for _, o := range operands {
		if o.IsZero() {
			return c.invalid("%s is the zero Tensor; get one from Alloc", o.name)
		}
		if err := o.Err(); err != nil {
			return fmt.Errorf("backend.%s: %s: %w", c, o.name, err)
		}
	}
	return nil
}

// alike checks that all are present, and of one type.
func (c call) alike(first operand, rest ...operand) error {
	for _, o := range rest {
		if err := c.present(first, o); err != nil {
			return err
		}
		if o.Type() != first.Type() {
			return c.invalid("%s is %v and %s is %v; convert one with Copy", first.name, first.Type(), o.name, o.Type())
		}
	}
	return nil
}

func (c call) shaped(o operand, want ...int) error {
	if got := o.Shape(); !slices.Equal(got, want) {
		return c.invalid("%s has the shape %v; it must be %v", o.name, got, want)
	}
	return nil
}

func (c call) transfer(o operand, host []byte) error {
	if err := c.present(o); err != nil {
		return err
	}
	if size := o.Len() * o.Type().Size(); len(host) != size {
		return c.invalid("%s is %v, of %d bytes, and the host's slice has %d; slice the longer", o.name, o.Tensor, size, len(host))
	}
	return nil
}

// broadcast returns o's strides when it is repeated to fill a shape.
func (c call) broadcast(o operand, shape []int) ([]int, error) {
	own, strides := o.Shape(), make([]int, len(shape))
	lacking := len(shape) - len(own)
	for i, stride := range packed(own) {
		if lacking < 0 || own[i] != 1 && own[i] != shape[lacking+i] {
			return nil, c.invalid("%s has the shape %v; it must broadcast to %v", o.name, own, shape)
		}
		if own[i] != 1 {
			strides[lacking+i] = stride
		}
	}
	return strides, nil
}

func (c call) apart(out operand, inputs ...operand) error {
	storage, from := out.Storage()
	for _, in := range inputs {
		if other, start := in.Storage(); other == storage && max(from, start) < min(from+out.Len(), start+in.Len()) {
			return c.invalid("%s shares elements with %s; write to another tensor", out.name, in.name)
		}
	}
	return nil
}

func (c call) apartOrSame(out, in operand) error {
	_, from := out.Storage()
	if _, start := in.Storage(); from == start && out.Len() == in.Len() {
		return nil
	}
	return c.apart(out, in)
}

// packed returns the strides of a row-major shape.
func packed(shape []int) []int {
	strides := make([]int, len(shape))
	for i := range shape {
		strides[i] = product(shape[i+1:])
	}
	return strides
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}
