package spirv_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

var (
	halves  = ir.MatrixShape{M: 16, N: 8, K: 16, Factor: ir.F16, Sum: ir.F32}
	precise = spirv.FloatControls{Specials: true, Subnormals: true, NearestEven: true}

	minimal  = &spirv.Target{}
	modest   = &spirv.Target{MemoryModel: true, SubgroupSize: 4, Float64: true, Storage8: true, Storage16: true, Int16: true}
	plain64  = &spirv.Target{SubgroupSize: 64, Int64: true, Float64: true, Atomics64: true, Storage8: true}
	generous = &spirv.Target{
		PushBytes: 256, MemoryModel: true, SubgroupSize: 32, SubgroupArithmetic: true,
		Int8: true, Int16: true, Int64: true, Float16: true, Float64: true, Storage8: true, Storage16: true,
		Atomics64: true, AtomicAdd32: true, AtomicAdd64: true, FMA32: true, FMA64: true,
		Controls16: precise, Controls32: precise, Controls64: precise,
		Matrices: []ir.MatrixShape{
			halves,
			{M: 16, N: 16, K: 16, Factor: ir.F16, Sum: ir.F16},
			{M: 16, N: 16, K: 16, Factor: ir.BF16, Sum: ir.F32},
			{M: 16, N: 16, K: 32, Factor: ir.E4M3, Sum: ir.F32},
			{M: 16, N: 16, K: 32, Factor: ir.E5M2, Sum: ir.F32},
			{M: 16, N: 16, K: 32, Factor: ir.I8, Sum: ir.I32},
			{M: 16, N: 16, K: 32, Factor: ir.U8, Sum: ir.U32},
			{M: 8, N: 8, K: 8, Factor: ir.F32, Sum: ir.F32},
		},
	}
)

func write(t *testing.T, k *ir.Kernel, v ir.Variant, target *spirv.Target) *spirv.Program {
	t.Helper()
	p, err := spirv.Write(k, v, target)
	require.NoError(t, err, k.Name)
	return p
}

// tool gives a module to one of the SPIR-V tools, and returns what that prints.
func tool(t *testing.T, module []uint32, name string, args ...string) (string, error) {
	t.Helper()
	var code bytes.Buffer
	require.NoError(t, binary.Write(&code, binary.LittleEndian, module))
	path := filepath.Join(t.TempDir(), "module.spv")
	require.NoError(t, os.WriteFile(path, code.Bytes(), 0o600))
	out, err := exec.Command(testenv.Tool(t, name), append(args, path)...).CombinedOutput()
	return string(out), err
}

func validate(t *testing.T, name string, p *spirv.Program) {
	t.Helper()
	log, err := tool(t, p.Code, "spirv-val", "--target-env", "vulkan1.2")
	assert.NoError(t, err, "%s: %s", name, log)
}

func disassemble(t *testing.T, k *ir.Kernel, target *spirv.Target) string {
	t.Helper()
	text, err := tool(t, write(t, k, ir.Variant{}, target).Code, "spirv-dis")
	require.NoError(t, err, text)
	return text
}

func TestEveryOperationIsValid(t *testing.T) {
	for name, test := range map[string]struct {
		target  *spirv.Target
		variant ir.Variant
	}{
		"minimal":       {minimal, ir.Variant{}},
		"modest":        {modest, ir.Variant{Unaligned: true}},
		"plain wide":    {plain64, ir.Variant{Wide: true}},
		"generous":      {generous, ir.Variant{}},
		"generous wide": {generous, ir.Variant{Wide: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kernels := everyOperation(test.target.Features())
			for _, shape := range test.target.Matrices {
				kernels = append(kernels, product(shape))
			}
			for _, k := range kernels {
				p := write(t, k, test.variant, test.target)
				validate(t, k.Name, p)
				assert.Equal(t, p.Code, write(t, k, test.variant, test.target).Code, "%s: a pipeline cache needs the same code each time", k.Name)
			}
		})
	}
}

// The validator does not know the device, so it would pass any capability.
func TestMinimalTargetNeedsNoOptionalCapability(t *testing.T) {
	const header, opCapability, shader, addresses = 5, 2<<16 | 17, 1, 5347
	for _, k := range everyOperation(minimal.Features()) {
		var declared []uint32
		for code := write(t, k, ir.Variant{}, minimal).Code[header:]; code[0] == opCapability; code = code[2:] {
			declared = append(declared, code[1])
		}
		assert.Equal(t, []uint32{shader, addresses}, declared, k.Name)
	}
}

func TestMissingFeaturesAreNamed(t *testing.T) {
	other := halves
	other.N = 32
	stray := build("stray", func(s *sketch) {
		v := &ir.Var{Type: ir.F16, Matrix: ir.Matrix{Rows: 3, Cols: 5, Role: ir.RoleB}}
		s.Emit(ir.Instr{Op: ir.OpDeclare, Vars: []*ir.Var{v}, Args: []*ir.Value{s.Const(ir.F16, 0)}})
	})
	for _, test := range []struct {
		kernel *ir.Kernel
		wide   bool
		target *spirv.Target
		want   string
	}{
		{moves(ir.F64), false, minimal, "float64"},
		{moves(ir.F32), true, minimal, "int64"},
		{exchanges(ir.F32), false, minimal, "subgroups"},
		{atomics(ir.Index), true, &spirv.Target{Int64: true}, "atomics64"},
		{product(halves), false, modest, "cooperative-matrix"},
		{product(other), false, generous, "16×32×16 that adds Float16 to float32"},
		{stray, false, generous, "B is 3×5 of Float16"},
	} {
		_, err := spirv.Write(test.kernel, ir.Variant{Wide: test.wide}, test.target)
		assert.ErrorIs(t, err, hal.ErrUnsupported)
		assert.ErrorContains(t, err, test.want)
	}
}

func TestPiecesOfTilesStayWhole(t *testing.T) {
	text := disassemble(t, product(halves), generous)
	assert.Regexp(t, `OpLoad %v4uint %\d+ Aligned\|NonPrivatePointer 16`, text)
	assert.Contains(t, text, "OpTypeArray %v4uint %uint_512")
	assert.Regexp(t, `OpCooperativeMatrixLoadKHR %\d+ %\d+ %uint_0 %uint_6 `, text, "48 halves are 6 units")
	assert.NotContains(t, text, "OpBitFieldUExtract")
	assert.NotContains(t, text, "OpBitwiseOr")
}

func TestFloatArithmeticIsNeverContracted(t *testing.T) {
	text, found := disassemble(t, arithmetic(ir.F32, []ir.Type{ir.F32}), generous), 0
	rounded := []string{"OpFAdd", "OpFSub", "OpFMul", "OpFDiv", "OpFmaKHR"}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 2 && slices.Contains(rounded, words[2]) {
			assert.Contains(t, text, fmt.Sprintf("OpDecorate %s NoContraction", words[0]))
			found++
		}
	}
	assert.GreaterOrEqual(t, found, 5)
}

func TestNamesAndCommentsStayText(t *testing.T) {
	named := func(text string) *ir.Kernel {
		return build(text, func(s *sketch) { s.Emit(ir.Instr{Op: ir.OpComment, Attr: ir.Text(text)}) })
	}
	for _, text := range []string{"", "four", "a\x00b\xff\"\n", strings.Repeat("語", 1<<17)} {
		validate(t, "odd name", write(t, named(text), ir.Variant{}, minimal))
	}
	assert.Contains(t, disassemble(t, named("größe\x00 1"), minimal), `"größe 1"`)
}
