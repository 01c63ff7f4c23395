// Package hiprtc calls AMD's run-time compiler, which needs no GPU.
package hiprtc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Options are those of every compilation. Division, square roots and subnormals are
// IEEE's by default.
var Options = []string{"-O3", "-std=c++17", "-ffp-contract=off"}

// Compiler is hiprtc, and comgr, the library that holds its LLVM. Any goroutine may use it.
type Compiler struct {
	create, compile, destroy, explain dynlib.Func
	logSize, log, codeSize, code      dynlib.Func

	targets []string
}

// New binds the two libraries, which may be one.
func New(hiprtc, comgr *dynlib.Library) (*Compiler, error) {
	c := new(Compiler)
	var count, name dynlib.Func
	err := errors.Join(
		Bind(hiprtc, map[string]*dynlib.Func{
			"hiprtcCreateProgram": &c.create, "hiprtcCompileProgram": &c.compile,
			"hiprtcDestroyProgram": &c.destroy, "hiprtcGetErrorString": &c.explain,
			"hiprtcGetProgramLogSize": &c.logSize, "hiprtcGetProgramLog": &c.log,
			"hiprtcGetCodeSize": &c.codeSize, "hiprtcGetCode": &c.code,
		}),
		Bind(comgr, map[string]*dynlib.Func{"amd_comgr_get_isa_count": &count, "amd_comgr_get_isa_name": &name}))
	if err != nil {
		return nil, err
	}
	var n, text uintptr
	if r := int32(count.Call(dynlib.Ptr(&n))); r != 0 {
		return nil, fmt.Errorf("amd_comgr_get_isa_count failed (%d)", r)
	}
	for i := range n {
		if r := int32(name.Call(dynlib.Int(i), dynlib.Ptr(&text))); r != 0 {
			return nil, fmt.Errorf("amd_comgr_get_isa_name failed (%d)", r)
		}
		c.targets = append(c.targets, Processor(strings.TrimPrefix(String(text), "amdgcn-amd-amdhsa--")))
	}
	return c, nil
}

// Bind looks up each function, and names any that the library lacks.
func Bind(lib *dynlib.Library, functions map[string]*dynlib.Func) error {
	var missing []string
	for name, f := range functions {
		if *f = lib.Func(name); *f == 0 {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return errors.New("it has no " + slices.Min(missing))
	}
	return nil
}

// String copies a C string that one of ROCm's libraries owns.
func String(address uintptr) string {
	n := uintptr(0)
	for address != 0 && *dynlib.At[byte](address + n) != 0 {
		n++
	}
	return string(unsafe.Slice(dynlib.At[byte](address), n))
}

// Processor strips the settings from a target such as "gfx90a:sramecc+:xnack-".
func Processor(target string) string {
	name, _, _ := strings.Cut(target, ":")
	return name
}

// Check returns ErrUnsupported unless the compiler knows the target's processor.
// Given one that it does not know, hiprtc would crash the process.
func (c *Compiler) Check(target string) error {
	if slices.Contains(c.targets, Processor(target)) {
		return nil
	}
	return &hal.Error{
		Kind: hal.ErrUnsupported, Cause: fmt.Sprintf("this hiprtc cannot compile for %q", Processor(target)),
		Cure: "install a release of ROCm that supports the GPU, or open it through Vulkan",
	}
}

// Compile returns a code object for the target. The name is the kernel's, for messages.
func (c *Compiler) Compile(name, source, target string) ([]byte, error) {
	if err := c.Check(target); err != nil {
		return nil, err
	}
	var program uintptr
	// hiprtc makes a file of this name, so it is not the user's.
	r := c.create.Call(dynlib.Ptr(&program), dynlib.String(source), dynlib.String("kernel.hip"), dynlib.Int(0), dynlib.Int(0), dynlib.Int(0))
	if int32(r) != 0 {
		return nil, c.failure("hiprtcCreateProgram", r, name, nil)
	}
	defer c.destroy.Call(dynlib.Ptr(&program))

	var options []*byte
	for _, o := range append([]string{"--gpu-architecture=" + target}, Options...) {
		options = append(options, &append([]byte(o), 0)[0])
	}
	if r := c.compile.Call(dynlib.Int(program), dynlib.Int(len(options)), dynlib.Ptr(&options[0])); int32(r) != 0 {
		log, _ := read(program, c.logSize, c.log) // the failure stands without it
		return nil, c.failure("hiprtcCompileProgram", r, name, log)
	}
	code, r := read(program, c.codeSize, c.code)
	if int32(r) != 0 || len(code) == 0 {
		return nil, c.failure("hiprtcGetCode", r, name, nil)
	}
	return code, nil
}

// read returns one of a program's products, with the result of asking for it.
func read(program uintptr, measure, get dynlib.Func) (data []byte, result uintptr) {
	var size uintptr
	if r := measure.Call(dynlib.Int(program), dynlib.Ptr(&size)); int32(r) != 0 {
		return nil, r
	}
	data = make([]byte, size+1) // releases differ over whether a final NUL is counted
	return data[:size], get.Call(dynlib.Int(program), dynlib.Ptr(&data[0]))
}

func (c *Compiler) failure(op string, result uintptr, name string, log []byte) error {
	code := int(int32(result))
	cause := fmt.Sprintf("%s: %s (%d): kernel %q did not compile", op, String(c.explain.Call(dynlib.Int(code))), code, name)
	if words := strings.Trim(string(log), "\x00\n "); words != "" {
		cause += ":\n" + words
	}
	return &hal.Error{Kind: hal.ErrCompile, Code: code, Cause: cause, Cure: "check that ROCm is completely installed, and that the folder for temporary files can be written"}
}
