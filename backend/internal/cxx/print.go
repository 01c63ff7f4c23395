package cxx

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Print lowers a variant of an analysed kernel for the target, and prints it. If the
// target lacks something, the error names it and matches hal.ErrUnsupported. If the
// arguments exceed MaxArgBytes, it matches hal.ErrLimit.
func Print(k *ir.Kernel, v ir.Variant, t *Target) (*Program, error) {
	return nil, fmt.Errorf("%w: no instruction has a C++ form", hal.ErrUnsupported)
}
