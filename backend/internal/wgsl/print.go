package wgsl

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Print lowers a variant of an analysed kernel for a target and a layout, and prints it.
func Print(k *ir.Kernel, _ ir.Variant, _ Target, l Layout) (*Program, error) {
	return l.plan(k), fmt.Errorf("%w: WGSL cannot be printed yet", hal.ErrUnsupported)
}
