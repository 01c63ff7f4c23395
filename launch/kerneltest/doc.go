// Package kerneltest holds the tests of package ptx that need a device. They
// are here because module ptx cannot import module launch.
//
// Their references are plain Go, and their layouts are those of the PTX ISA, so
// passing on both a GPU and the emulator shows that the two agree.
package kerneltest
