//go:build linux && !nodynlib

package collective

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/mpi"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/nccl"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// agree runs a C program that compares expressions with Go's values.
func agree(t *testing.T, declarations string, facts map[string]any, flags ...string) {
	var program strings.Builder
	fmt.Fprintf(&program, "#include <stddef.h>\n#include <stdio.h>\n%s\nint main(void) {\n", declarations)
	for expression, value := range facts {
		fmt.Fprintf(&program, "if ((long)(%s) != %dL) puts(%q);\n", expression, value, expression)
	}
	source := filepath.Join(t.TempDir(), "facts.c")
	require.NoError(t, os.WriteFile(source, []byte(program.String()+"}\n"), 0o600))
	wrong, err := exec.Command(testenv.CompileC(t, source, flags...)).CombinedOutput()
	require.NoError(t, err)
	require.Empty(t, string(wrong))
}

// mpiPrototypes is how package mpi calls each function. C refuses one that conflicts with the header.
var mpiPrototypes = map[string]string{
	"MPI_Initialized": "int *", "MPI_Finalized": "int *", "MPI_Query_thread": "int *", "MPI_Finalize": "void",
	"MPI_Init_thread": "int *, char ***, int, int *", "MPI_Error_string": "int, char *, int *",
	"MPI_Comm_rank": "MPI_Comm, int *", "MPI_Comm_size": "MPI_Comm, int *", "MPI_Comm_free": "MPI_Comm *",
	"MPI_Comm_idup": "MPI_Comm, MPI_Comm *, MPI_Request *", "MPI_Comm_set_errhandler": "MPI_Comm, MPI_Errhandler",
	"MPI_Alloc_mem": "MPI_Aint, MPI_Info, void *", "MPI_Free_mem": "void *", "MPI_Test": "MPI_Request *, int *, MPI_Status *",
	"MPI_Isend":  "const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *",
	"MPI_Issend": "const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *",
	"MPI_Irecv":  "void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *",
}

func TestMPIHeaders(t *testing.T) {
	var prototypes strings.Builder
	for _, name := range mpi.Functions {
		require.Contains(t, mpiPrototypes, name)
		fmt.Fprintf(&prototypes, "int %s(%s);\n", name, mpiPrototypes[name])
	}
	// Open MPI's handles are addresses, so the linker is told where each variable is.
	var addresses []string
	open := mpi.OpenMPI(func(name string) uintptr {
		addresses = append(addresses, fmt.Sprintf("-Wl,--defsym=%s=%d", name, 4096*(len(addresses)+1)))
		return uintptr(4096 * len(addresses))
	})
	for _, c := range []struct {
		tool, header string
		abi          mpi.ABI
	}{
		{"mpich", "mpi.h", mpi.MPICH}, {"mpich", "mpi_abi.h", mpi.Standard}, {"openmpi", "mpi.h", open}, {"openmpi-old", "mpi.h", open},
	} {
		t.Run(c.tool+"/"+c.header, func(t *testing.T) {
			agree(t, fmt.Sprintf("#include <%s>\n%s", c.header, &prototypes), map[string]any{
				"MPI_COMM_WORLD": c.abi.World, "MPI_BYTE": c.abi.Byte, "MPI_ERRORS_RETURN": c.abi.ErrorsReturn, "MPI_INFO_NULL": c.abi.InfoNull,
				"MPI_STATUS_IGNORE": c.abi.StatusIgnore, "MPI_THREAD_FUNNELED": c.abi.Funneled, "MPI_THREAD_MULTIPLE": c.abi.Multiple,
				"MPI_SUCCESS": 0, "sizeof(MPI_Aint)": 8, "sizeof(MPI_Comm) <= 8 && sizeof(MPI_Request) <= 8": 1,
				fmt.Sprint("MPI_MAX_ERROR_STRING <= ", mpi.MaxErrorString): 1,
			}, append(addresses, "-fno-pie", "-no-pie", "-I", testenv.Path(t, c.tool, "include"))...)
		})
	}
}

// The header is the one beside OXICUDA_LIBNCCL, as `scripts/tools.sh nccl` and NVIDIA's wheel install it.
func TestNCCLHeader(t *testing.T) {
	library := os.Getenv("OXICUDA_LIBNCCL")
	if library == "" {
		t.Skip("needs OXICUDA_LIBNCCL")
	}
	_, err := nccl.Load()
	require.NoError(t, err)

	cudaHeaders := t.TempDir() // it needs only this of them
	for _, name := range []string{"cuda_runtime.h", "cuda_fp16.h"} {
		require.NoError(t, os.WriteFile(filepath.Join(cudaHeaders, name), []byte("#include <stddef.h>\ntypedef struct CUstream_st *cudaStream_t;\ntypedef struct CUevent_st *cudaEvent_t;\n#define __CUDA_BF16_TYPES_EXIST__\n"), 0o600))
	}
	var c nccl.Config
	facts := map[string]any{
		"sizeof(ncclUniqueId)": len(ID{}), "NCCL_CONFIG_UNDEF_INT": nccl.Undefined, "((ncclConfig_t)NCCL_CONFIG_INITIALIZER).magic": uint32(nccl.Magic),
		"NCCL_VERSION(2, 27, 0)": nccl.Oldest, "ncclInProgress": nccl.InProgress, "ncclInvalidArgument": nccl.InvalidArgument, "ncclInvalidUsage": nccl.InvalidUsage,
		"ncclSum": ncclOps[Sum], "ncclProd": ncclOps[Product], "ncclMin": ncclOps[Min], "ncclMax": ncclOps[Max], "ncclAvg": ncclOps[Mean],
	}
	for field, offset := range map[string]uintptr{
		"magic": unsafe.Offsetof(c.Magic), "version": unsafe.Offsetof(c.Version), "blocking": unsafe.Offsetof(c.Blocking),
		"cgaClusterSize": unsafe.Offsetof(c.CGAClusterSize), "minCTAs": unsafe.Offsetof(c.MinCTAs), "maxCTAs": unsafe.Offsetof(c.MaxCTAs),
		"netName": unsafe.Offsetof(c.NetName), "splitShare": unsafe.Offsetof(c.SplitShare), "trafficClass": unsafe.Offsetof(c.TrafficClass),
	} {
		facts["offsetof(ncclConfig_t, "+field+")"] = offset
	}
	for name, of := range map[string]nd.Type{
		"Int8": nd.Int8, "Uint8": nd.Uint8, "Int32": nd.Int32, "Uint32": nd.Uint32, "Int64": nd.Int64, "Uint64": nd.Uint64,
		"Float16": nd.Float16, "Bfloat16": nd.BFloat16, "Float32": nd.Float32, "Float64": nd.Float64,
	} {
		facts["nccl"+name] = nccl.Types[of]
	}
	agree(t, "#define REAL_HEADER\n#include <nccl.c>", facts, "-pthread", "-I", "testdata", "-I", cudaHeaders, "-I", filepath.Join(filepath.Dir(library), "../include"))
}
