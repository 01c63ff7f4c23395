// Package bridge lets the core modules reach the insides of one another's public
// types, without exporting them to users.
package bridge

import (
	"reflect"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// KernelIR returns the analysed form of a *ptx.Kernel, tracing it on first use.
// Package ptx sets it.
var KernelIR func(kernel any) (*ir.Kernel, error)

// TypeOf returns the IR's name for the type of a scalar. Package ptx sets it.
var TypeOf func(scalar reflect.Type) ir.Type
