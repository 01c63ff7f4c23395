// Package mtl is the few Metal methods that the back end calls, and no logic.
//
// Messages go straight to objc_msgSend, so that they allocate nothing. Each must be
// sent inside [Pool]. A method whose name begins with New returns an object to
// release, or zero; any other object lasts until the pool ends.
package mtl

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// lib is what Load finds.
var lib struct {
	objcRuntime
	msgSend, pushPool, popPool, copyAllDevices dynlib.Func
}

// Load loads Metal from a path. It must succeed, once, before anything else is called.
func Load(path string) error {
	metal, err := dynlib.Open(path)
	if err != nil {
		return err
	}
	objc, err := dynlib.Open(runtimePath(path))
	if err != nil {
		return err
	}
	find := func(l *dynlib.Library, name string) dynlib.Func {
		f := l.Func(name)
		if f == 0 && err == nil {
			err = fmt.Errorf("it lacks %s", name)
		}
		return f
	}
	copyAllDevices, msgSend := find(metal, "MTLCopyAllDevices"), find(objc, "objc_msgSend")
	push, pop := find(objc, "objc_autoreleasePoolPush"), find(objc, "objc_autoreleasePoolPop")
	if err != nil {
		return err
	}
	if err := lib.bind(objc); err != nil {
		return err
	}
	lib.msgSend, lib.pushPool, lib.popPool, lib.copyAllDevices = msgSend, push, pop, copyAllDevices
	for _, m := range methods {
		m.selector = lib.selector(m.name)
	}
	return nil
}

// Pool calls f on one thread, and then releases what was autoreleased there.
func Pool(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pool := lib.pushPool.Call()
	defer lib.popPool.Call(dynlib.Int(pool))
	f()
}

// method is a selector, with the class that declares it as Apple's metal-cpp spells that.
type method struct {
	class, name string
	selector    uintptr
}

var methods []*method

func declare(class, name string) *method {
	m := &method{class: class, name: name}
	methods = append(methods, m)
	return m
}

// Object is an Objective-C object. Zero is nil, to which any message does nothing.
type Object struct{ id uintptr }

// IsNil reports whether there is no object.
func (o Object) IsNil() bool { return o.id == 0 }

func (o Object) arg() dynlib.Arg { return dynlib.Int(o.id) }

// send sends a message whose arguments and result each fit an integer register.
func (o Object) send(m *method, args ...dynlib.Arg) uintptr {
	all := append(make([]dynlib.Arg, 0, dynlib.MaxArgs), o.arg(), dynlib.Int(m.selector))
	return lib.msgSend.Call(append(all, args...)...)
}

func (o Object) get(m *method, args ...dynlib.Arg) Object { return Object{o.send(m, args...)} }

// ask is send for a BOOL, which fills only the lowest byte of its register.
func (o Object) ask(m *method, args ...dynlib.Arg) bool { return uint8(o.send(m, args...)) != 0 }

// Triple is a struct of three words: an MTLSize, or an NSOperatingSystemVersion.
type Triple [3]int

// sendTriples sends a message whose arguments are all triples, which it may overwrite.
// On arm64 each goes by the address of a copy. On amd64 they go on the stack, which
// only arguments after the sixth reach.
func (o Object) sendTriples(m *method, triples []Triple) uintptr {
	args := make([]dynlib.Arg, 0, dynlib.MaxArgs)
	if runtime.GOARCH == "arm64" {
		for i := range triples {
			args = append(args, dynlib.Ptr(&triples[i]))
		}
		return o.send(m, args...)
	}
	const spareRegisters = 4
	args = args[:spareRegisters]
	for _, t := range triples {
		args = append(args, dynlib.Int(t[0]), dynlib.Int(t[1]), dynlib.Int(t[2]))
	}
	return o.send(m, args...)
}

func bytesAt(address uintptr, n int) []byte { return unsafe.Slice(dynlib.At[byte](address), n) }
