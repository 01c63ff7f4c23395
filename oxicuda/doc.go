// Package oxicuda is GPU computing from a plain `go build`, under one import.
//
// Everything here is the same as its namesake in another package, where it is
// documented, and the two mix freely. [Open] is the only initialisation.
//
// Packages driver, memory and launch are always present. Build tags add the rest:
//
//	ptx                  the kernel builder and the small float types
//	autotune             the tuner, and ptx
//	blas                 BLAS and matrix products, and the small float types
//	fft                  Fourier transforms and convolution, and ptx
//	sparse               sparse matrices, and blas
//	dnn                  the layers of neural networks, and blas
//	solver               factorisations and iterative solvers, and sparse
//	primitives           reductions, scans, sorting and the like, and ptx
//	rand                 random numbers, and the small float types
//	pool                 leases on several devices
//	onnx_backend         ONNX models, and the small float types
//	tensor_backend       tensors, gradients and training, and dnn
//	transformer_backend  language models
//	vulkan               Vulkan devices
//	webgpu               WebGPU devices, through wgpu-native
//	wasm_backend         the browser's WebGPU device, under GOOS=js
//	level_zero           Intel's GPUs, through Level Zero
//	rocm                 AMD's GPUs, through HIP
//	metal                Apple's GPUs
//	backend              every kind of device, and OpenBackend, the small interface over them
//	full                 all of these
//
// Where two packages use a name, one is renamed; reexports.txt lists which.
//
// The tag nodynlib leaves out the loading of drivers. The program is then static,
// and the emulator is its only device.
package oxicuda

//go:generate go run ../scripts/cmd/reexport reexports.txt
