// Package kit has what a library of kernels needs beyond package launch: a cache for
// the kernels that it defines on demand, lists of arguments that allocate nothing,
// grids that serve any size on any device, and cheap division by a size.
package kit
