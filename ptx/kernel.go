package ptx

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/internal/bridge"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
)

// Kernel is a function that runs on a device. It is safe for concurrent use.
// Devices cache compiled code by kernel, so define each once and keep it.
type Kernel struct {
	name  string
	build func() (*ir.Kernel, error)
	built atomic.Pointer[ir.Kernel] // what build returned, for launches to read without a call
}

// Define makes a kernel of body, which is a function with no results. Its first
// parameter is a [*Builder], and each other is a [Val], [In], [Out], [InOut],
// [TensorIn] or [TensorOut].
//
// Body does not run until the kernel is first used, so a package-level kernel
// costs nothing at start-up.
func Define(name string, body any) *Kernel {
	defined := ir.Here()
	return &Kernel{name: name, build: sync.OnceValues(func() (*ir.Kernel, error) {
		k, err := build(name, reflect.ValueOf(body), defined)
		if err != nil {
			return nil, fmt.Errorf("ptx: kernel %q: %w: %w", name, hal.ErrInvalid, err)
		}
		return k, nil
	})}
}

// Name returns the name that the kernel was defined with.
func (k *Kernel) Name() string { return k.name }

// Needs returns the features that a device must have to run the kernel, or the
// first mistake in it.
func (k *Kernel) Needs() (Feature, error) {
	built, err := k.ir()
	if err != nil {
		return 0, err
	}
	return Feature(built.Needs), nil
}

// PTX returns the kernel's text for an architecture such as "sm_80" or
// "sm_90a", as a launch with small, aligned buffers compiles it. Each buffer
// becomes two parameters: its address and its length.
func (k *Kernel) PTX(arch string) (string, error) {
	built, err := k.ir()
	if err != nil {
		return "", err
	}
	target, err := nvptx.ParseArch(arch, nvptx.AnyDriver)
	if err != nil {
		return "", fmt.Errorf("ptx: %w: %w", hal.ErrInvalid, err)
	}
	program, err := nvptx.Print(built, ir.Variant{}, target)
	if err != nil {
		return "", fmt.Errorf("ptx: kernel %q: %w", k.name, err)
	}
	return program.Text, nil
}

var errUndefined = errors.New("the kernel did not come from Define")

func (k *Kernel) ir() (*ir.Kernel, error) {
	if k == nil || k.build == nil {
		return nil, fmt.Errorf("ptx: %w: %w", hal.ErrInvalid, errUndefined)
	}
	if built := k.built.Load(); built != nil {
		return built, nil
	}
	built, err := k.build()
	k.built.Store(built)
	return built, err
}

func init() {
	bridge.TypeOf = func(t reflect.Type) ir.Type { return irTypes[t] }
	bridge.KernelIR = func(kernel any) (*ir.Kernel, error) {
		k, _ := kernel.(*Kernel)
		return k.ir()
	}
}
