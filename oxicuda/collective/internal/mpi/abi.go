// Package mpi passes bytes between the processes of an MPI job, and never blocks a caller for good.
//
// One thread makes every call, so MPI_THREAD_FUNNELED is enough. After MPI_Init_thread it starts
// only operations that do not block, and polls them.
package mpi

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/native"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Functions is all that is called, but for MPI_Abi_get_version.
var Functions = []string{
	"MPI_Initialized", "MPI_Finalized", "MPI_Init_thread", "MPI_Query_thread", "MPI_Finalize", "MPI_Error_string",
	"MPI_Comm_rank", "MPI_Comm_size", "MPI_Comm_idup", "MPI_Comm_free", "MPI_Comm_set_errhandler",
	"MPI_Alloc_mem", "MPI_Free_mem", "MPI_Isend", "MPI_Issend", "MPI_Irecv", "MPI_Test",
}

// ABI is the constants that differ among the families of libraries.
//
// A handle is kept in a word. MPICH's are ints, and fill the low half of one that was zero.
type ABI struct {
	World, Byte, ErrorsReturn, InfoNull, StatusIgnore uintptr
	Funneled, Multiple                                int32
}

// The ABIs whose handles are constants.
var (
	MPICH    = ABI{World: 0x44000000, Byte: 0x4c00010d, ErrorsReturn: 0x54000001, InfoNull: 0x1c000000, StatusIgnore: 1, Funneled: 1, Multiple: 3}
	Standard = ABI{World: 0x101, Byte: 0x247, ErrorsReturn: 0x143, InfoNull: 0x130, Funneled: 1024, Multiple: 4096}
)

// OpenMPI returns the ABI whose handles are the addresses of variables.
func OpenMPI(symbol func(string) uintptr) ABI {
	return ABI{
		World: symbol("ompi_mpi_comm_world"), Byte: symbol("ompi_mpi_byte"), ErrorsReturn: symbol("ompi_mpi_errors_return"),
		InfoNull: symbol("ompi_mpi_info_null"), Funneled: 1, Multiple: 3,
	}
}

// MaxErrorString is at least every ABI's MPI_MAX_ERROR_STRING.
const MaxErrorString = 1024

type library struct {
	*native.Library
	ABI
	answer int32 // on the heap, where it stays put
}

// places puts first the libraries that can speak to the launcher. Any other would make each process a world of one.
func places() []string {
	open, mpich := []string{"libmpi.so.40"}, []string{"libmpi.so.12", "libmpich.so.12"}
	rest := []string{"libmpi_abi.so.1", "libmpi.so"}
	if os.Getenv("PMI_RANK") != "" && os.Getenv("OMPI_COMM_WORLD_SIZE") == "" {
		return slices.Concat(mpich, rest)
	}
	return slices.Concat(open, mpich, rest)
}

func load() (*library, error) {
	// Open MPI's plug-ins expect its symbols to be global.
	l, err := native.Search{Name: "MPI", Variable: "OXICUDA_LIBMPI", Places: places(), Global: true, Functions: Functions}.Load()
	if err != nil {
		return nil, err
	}
	var major, minor int32
	if l.Symbol("MPI_Abi_get_version") != 0 { // a library with an ABI of its own answers -1
		l.Call("MPI_Abi_get_version", uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	}
	switch {
	case major == 1:
		return &library{Library: l, ABI: Standard}, nil
	case major > 1:
	case isOpenMPI(l):
		return &library{Library: l, ABI: OpenMPI(l.Symbol)}, nil
	case l.Symbol("MPIR_Dup_fn") != 0: // which MPICH's ABI requires
		return &library{Library: l, ABI: MPICH}, nil
	}
	return nil, nd.Unsupported("%s has neither MPICH's ABI, nor Open MPI's, nor MPI 5's; name one that has in OXICUDA_LIBMPI", l.Path)
}

func isOpenMPI(l *native.Library) bool { return l.Symbol("ompi_mpi_comm_world") != 0 }

// Error is a failure that MPI reported.
type Error struct{ function, text string }

func (e *Error) Error() string { return fmt.Sprintf("%s failed: %s", e.function, e.text) }

// call is Call for a function that returns an error code.
//
//go:uintptrescapes
func (l *library) call(function string, args ...uintptr) error {
	code := int32(l.Call(function, args...))
	if code == 0 {
		return nil
	}
	var (
		text   [MaxErrorString]byte
		length int32
	)
	l.Call("MPI_Error_string", uintptr(code), uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&length)))
	return &Error{function, string(text[:length])}
}

// query calls a function whose last argument receives an int.
func (l *library) query(function string, args ...uintptr) (int32, error) {
	l.answer = 0
	err := l.call(function, append(args, uintptr(unsafe.Pointer(&l.answer)))...)
	return l.answer, err
}
