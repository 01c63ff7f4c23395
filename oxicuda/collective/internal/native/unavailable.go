//go:build !linux || !(amd64 || arm64) || android || nodynlib

package native

import "errors"

var errUnavailable = errors.New("it is loaded only on Linux, by a program built without the tag nodynlib")

func open(string, bool) (uintptr, error) { return 0, errUnavailable }

// KeepingSignals calls f, which can load nothing that would change them.
func KeepingSignals(f func()) { f() }

// With no library open, nothing reaches the rest.

func unload(uintptr) error            { panic(errUnavailable) }
func lookup(uintptr, string) uintptr  { panic(errUnavailable) }
func call(uintptr, []uintptr) uintptr { panic(errUnavailable) }
