package ptx_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/bridge"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// assemble fails unless ptxas takes each text, with no warning but advice on
// speed. It does not optimise, which is slow.
func assemble(t *testing.T, arch string, texts []string) {
	t.Helper()
	ptxas, dir := testenv.Tool(t, "ptxas"), t.TempDir()
	for i, text := range texts {
		path := filepath.Join(dir, fmt.Sprint(i, ".ptx"))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		log, err := exec.CommandContext(t.Context(), ptxas, "-O0", "-arch", arch, "-o", path+".cubin", path).CombinedOutput()
		name, _, _ := strings.Cut(text, "\n")
		require.NoError(t, err, "%s\n%s", name, log)
		assert.NotContains(t, strings.ReplaceAll(string(log), "warning : Advisory", ""), "warning", name)
	}
}

func traced(t *testing.T, kernels []*ptx.Kernel) []*ir.Kernel {
	t.Helper()
	out := make([]*ir.Kernel, len(kernels))
	for i, k := range kernels {
		var err error
		out[i], err = bridge.KernelIR(k)
		require.NoError(t, err)
	}
	return out
}

func TestEveryOperationAssembles(t *testing.T) {
	kernels := traced(t, everyOperation())
	for _, name := range []string{"sm_75", "sm_80", "sm_89", "sm_90a", "sm_120"} {
		arch, err := nvptx.ParseArch(name, nvptx.AnyDriver)
		require.NoError(t, err)
		for _, variant := range []ir.Variant{{}, {Wide: true, Unaligned: true}} {
			t.Run(fmt.Sprintf("%s/%+v", name, variant), func(t *testing.T) {
				t.Parallel()
				assemble(t, name, printAll(t, kernels, variant, arch))
			})
		}
	}
}

// An older driver gets an older PTX version, which must still have every instruction printed for it.
func TestOlderVersionsAssemble(t *testing.T) {
	kernels := traced(t, append(featureKernels(), floatKernel[dtype.E4M3]("e4m3")))
	for _, c := range []struct{ sm, driver int }{{86, 11010}, {89, 11080}, {90, 12000}, {90, 12010}, {100, 12070}} {
		arch, ok := nvptx.ArchFor(c.sm, c.driver)
		require.True(t, ok)
		t.Run(arch.Name, func(t *testing.T) {
			t.Parallel()
			assemble(t, arch.Name, printAll(t, kernels, ir.Variant{}, arch))
		})
	}
}

// printAll prints the kernels that arch has the features for.
func printAll(t *testing.T, kernels []*ir.Kernel, v ir.Variant, arch nvptx.Arch) (texts []string) {
	t.Helper()
	for _, k := range kernels {
		if arch.Features.Has(k.Needs) {
			program, err := nvptx.Print(k, v, arch)
			require.NoError(t, err)
			texts = append(texts, program.Text)
		}
	}
	require.NotEmpty(t, texts)
	return texts
}

func TestEveryOperationIsCovered(t *testing.T) {
	used := map[ir.Op]bool{}
	for _, k := range traced(t, everyOperation()) {
		for in := range k.Body.All() {
			used[in.Op] = true
		}
	}
	for op := range ir.OpComment + 1 {
		cooperative := ir.OpCoopLoad <= op && op <= ir.OpCoopMulAdd // no PTX target has these
		assert.True(t, used[op] || cooperative, "no kernel of everyOperation uses %v", op)
	}
}

func TestTextStaysText(t *testing.T) {
	var texts []string
	for _, text := range []string{
		"", "_", "9lives", "αβγ — δ", "a\nexit;\r}", "*/ /* \" \\", "\x00\xff\u2028", "%tid", "$arg0",
		"add", "WARP_SZ", "inlined_at", "sm_80", "A7", "vprintf", "__assertfail", "gemm[f16, 128×64]",
	} {
		printed, err := ptx.Define(text, func(k *ptx.Builder, out ptx.Out[int32]) {
			k.Comment(text)
			k.Printf(strings.ReplaceAll(text, "%", "%%"))
			k.Assert(out.Len().GtC(0), text)
			k.InlinePTX("// π ≈ 3")
			out.Set(k.Int(0), ptx.Const[int32](k, 7))
		}).PTX("sm_80")
		require.NoError(t, err)
		assert.Regexp(t, `^[ -~\t\n]*$`, printed)
		assert.NotRegexp(t, `(?m)^\s*exit`, printed)
		texts = append(texts, printed)
	}
	assemble(t, "sm_80", texts)
}
