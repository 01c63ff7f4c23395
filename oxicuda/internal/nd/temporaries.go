package nd

import "github.com/oxicuda-go/oxicuda/driver"

// Temporaries is the arrays that one operation makes for itself.
type Temporaries []Array

// New is [New] for an array that Close frees.
func (t *Temporaries) New(s *driver.Stream, of Type, shape ...int) (Array, error) {
	return t.Keep(New(s, of, shape...))
}

// Keep returns its arguments, and has Close free the array.
func (t *Temporaries) Keep(a Array, err error) (Array, error) {
	*t = append(*t, a)
	return a, err
}

// Close frees them all, in stream order.
func (t *Temporaries) Close() {
	for _, a := range *t {
		a.Close()
	}
}

// CheckOutput refuses an array that an operation cannot write while it reads the others, which may be absent.
func CheckOutput(s *driver.Stream, op string, out Array, in ...Array) error {
	if out.Absent() {
		return Invalid("%s needs an output", op)
	} else if out.Repeats() {
		return Invalid("the output %v of %s repeats its elements; write to a copy", out, op)
	}
	for _, a := range in {
		if a.Absent() {
			continue
		} else if out.Overlaps(a) {
			return Invalid("the output of %s overlaps an input; give it its own memory", op)
		} else if err := a.Data.Check(s); err != nil {
			return err
		}
	}
	return out.Data.Check(s)
}

// Computes reports whether the stream's device can compute in t.
func Computes(s *driver.Stream, t Type) bool { return s.Context().Device().Features.Has(t.Needs()) }
