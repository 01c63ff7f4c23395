// Package backend defines [Backend], a small interface for frameworks that want one
// compute device and nothing more. It links no driver and no kernel.
//
// Package oxicuda/compute implements it on every device, and package backend/host
// on the CPU. To write another, start from backend/validate, and test it with
// backend/backendtest.
//
// The other packages under this one each add a vendor's devices to a program that
// imports them, and backend/all adds them all.
package backend
