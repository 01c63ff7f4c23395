package intel_test

import (
	"bytes"
	_ "embed"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

//go:embed xmx.cl
var standIn string

// Constants of cl.h.
const (
	clDeviceTypeCPU   = 1 << 1
	clMemCopyHostPtr  = 1 << 5
	clProgramBuildLog = 0x1183
)

var null, one = dynlib.Int(0), dynlib.Int(1)

// pocl is an OpenCL context on the CPU, which lasts as long as the process.
type pocl struct {
	*dynlib.Library
	device, context, queue, standIn uintptr
}

func (p *pocl) do(t *testing.T, name string, args ...dynlib.Arg) {
	t.Helper()
	require.Zero(t, int32(p.Func(name).Call(args...)), name)
}

// create calls a function that returns a handle, and has its status last.
func (p *pocl) create(t *testing.T, name string, args ...dynlib.Arg) uintptr {
	t.Helper()
	var status int32
	handle := p.Func(name).Call(append(args, dynlib.Ptr(&status))...)
	require.Zero(t, status, name)
	return handle
}

func (p *pocl) compile(t *testing.T, program uintptr) uintptr {
	t.Helper()
	status := p.Func("clCompileProgram").Call(dynlib.Int(program), null, null, dynlib.String("-cl-std=CL3.0"), null, null, null, null, null)
	log := make([]byte, 1<<16)
	p.do(t, "clGetProgramBuildInfo", dynlib.Int(program), dynlib.Int(p.device), dynlib.Int(clProgramBuildLog), dynlib.Int(len(log)), dynlib.Ptr(&log[0]), null)
	require.Zero(t, int32(status), "%s", bytes.TrimRight(log, "\x00"))
	return program
}

func openPoCL(t *testing.T) *pocl {
	t.Helper()
	root := filepath.Dir(filepath.Dir(testenv.Tool(t, "poclcc")))
	t.Setenv("OCL_ICD_VENDORS", filepath.Join(root, "etc", "OpenCL", "vendors"))
	t.Setenv("POCL_CACHE_DIR", t.TempDir())
	library, err := dynlib.Open(filepath.Join(root, "lib", "libOpenCL.so.1"))
	require.NoError(t, err)

	p := &pocl{Library: library}
	var platform uintptr
	p.do(t, "clGetPlatformIDs", one, dynlib.Ptr(&platform), null)
	p.do(t, "clGetDeviceIDs", dynlib.Int(platform), dynlib.Int(clDeviceTypeCPU), one, dynlib.Ptr(&p.device), null)
	p.context = p.create(t, "clCreateContext", null, one, dynlib.Ptr(&p.device), null, null)
	p.queue = p.create(t, "clCreateCommandQueueWithProperties", dynlib.Int(p.context), dynlib.Int(p.device), null)
	text := &append([]byte(standIn), 0)[0]
	p.standIn = p.compile(t, p.create(t, "clCreateProgramWithSource", dynlib.Int(p.context), one, dynlib.Ptr(&text), null))
	return p
}

// run links a module with the stand-in, and runs one block. Its parameters are all
// buffers whose lengths it does not read, and they are changed in place.
func (p *pocl) run(t *testing.T, module *spirv.Kernel, block [3]int, buffers ...[]byte) {
	t.Helper()
	code := bytesOf(t, module.Code)
	parts := [2]uintptr{p.compile(t, p.create(t, "clCreateProgramWithIL", dynlib.Int(p.context), dynlib.Ptr(&code[0]), dynlib.Int(len(code)))), p.standIn}
	program := p.create(t, "clLinkProgram", dynlib.Int(p.context), null, null, null, dynlib.Int(len(parts)), dynlib.Ptr(&parts), null, null)
	kernel := p.create(t, "clCreateKernel", dynlib.Int(program), dynlib.String(module.Entry))

	l, handles := &hal.Launch{Block: block}, make([]uintptr, len(buffers))
	for i, b := range buffers {
		handles[i] = p.create(t, "clCreateBuffer", dynlib.Int(p.context), dynlib.Int(clMemCopyHostPtr), dynlib.Int(len(b)), dynlib.Ptr(&b[0]))
		l.Args = append(l.Args, hal.Arg{Span: hal.Span{Offset: i, Size: len(b)}})
	}
	for i, a := range module.Args {
		value, size := a.Of(l, func(s hal.Span) uint64 { return uint64(handles[s.Offset]) })
		p.do(t, "clSetKernelArg", dynlib.Int(kernel), dynlib.Int(i), dynlib.Int(size), dynlib.Ptr(&value))
	}
	group := module.Group(block)
	p.do(t, "clEnqueueNDRangeKernel", dynlib.Int(p.queue), dynlib.Int(kernel), dynlib.Int(len(group)), null, dynlib.Ptr(&group), dynlib.Ptr(&group), null, null, null)
	for i, b := range buffers {
		p.do(t, "clEnqueueReadBuffer", dynlib.Int(p.queue), dynlib.Int(handles[i]), one, null, dynlib.Int(len(b)), dynlib.Ptr(&b[0]), null, null, null)
	}
}
