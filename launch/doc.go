// Package launch runs kernels.
//
// [Run] checks the arguments against the kernel's parameters, and the
// configuration against the device, before anything is enqueued. It compiles the
// kernel on first use, once for each context. A warm launch allocates nothing.
//
// [Call] does the same for a function of a loaded module.
package launch
