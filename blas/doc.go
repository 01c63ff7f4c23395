// Package blas multiplies matrices on a device, on its tensor cores where the
// types allow.
//
// Like every operation in OxiCUDA, these take the stream first, enqueue their
// work and return. They need no handle and no workspace. Their errors match
// those of package driver, and an operation that fails has written nothing.
//
// Results repeat bit for bit on one device, until [Tune] chooses another kernel.
package blas
