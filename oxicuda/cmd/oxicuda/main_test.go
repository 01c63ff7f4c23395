package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

const commandVariable = "OXICUDA_TEST_COMMAND"

// TestMain turns the test binary into the command when a test runs it as one.
func TestMain(m *testing.M) {
	if os.Getenv(commandVariable) != "" {
		main()
		return
	}
	m.Run()
}

// shell runs the command in a folder of its own, which also holds its tuning store.
type shell struct {
	t      *testing.T
	dir    string
	stdin  []byte
	device string // what OXICUDA_DEVICE is set to

	// call, if set, runs a line in place of a new process.
	call func(line string) (stdout, stderr string, status int)
}

func newShell(t *testing.T) *shell {
	return &shell{t: t, dir: t.TempDir(), device: cmp.Or(os.Getenv("OXICUDA_DEVICE"), "emu")}
}

func (sh *shell) path(name string) string { return filepath.Join(sh.dir, name) }

func (sh *shell) run(line string) (stdout, stderr string, status int) {
	sh.t.Helper()
	if sh.call != nil {
		return sh.call(line)
	}
	self, err := os.Executable()
	require.NoError(sh.t, err)
	cmd := exec.CommandContext(sh.t.Context(), self, strings.Fields(line)...)
	cmd.Env = append(os.Environ(), commandVariable+"=1", "OXICUDA_TUNING_DIR="+sh.path("tuning"), "OXICUDA_DEVICE="+sh.device)
	var out, errs strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = sh.dir, bytes.NewReader(sh.stdin), &out, &errs
	require.NoError(sh.t, cmd.Start())
	_ = cmd.Wait() // the status says more
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// ok runs a line that must succeed and name its device, and returns its output.
func (sh *shell) ok(line string) (stdout, stderr string) {
	sh.t.Helper()
	stdout, stderr, status := sh.run(line)
	require.Zero(sh.t, status, "%s: %s", line, stderr)
	assert.Contains(sh.t, stderr, "device: ", line)
	return stdout, stderr
}

// fails runs a line that must fail with a message that has all the words.
func (sh *shell) fails(line string, words ...string) (stdout string) {
	sh.t.Helper()
	stdout, stderr, status := sh.run(line)
	assert.Equal(sh.t, 1, status, "%s: %s", line, stderr)
	assert.NotContains(sh.t, stderr, "goroutine ", line)
	for _, word := range words {
		assert.Contains(sh.t, stderr, word, line)
	}
	return stdout
}

func TestMistakesInTheCommandLine(t *testing.T) {
	sh := newShell(t)
	sh.fails("matmull", "matmull", "Did you mean")
	sh.fails("demo --fast", "--fast", "usage: oxicuda demo")
	sh.fails("demo now", "now", "usage: oxicuda demo")
	sh.fails("demo --device abacus", "abacus", "emu")
}

func TestInfo(t *testing.T) {
	sh := newShell(t)
	text, _ := sh.ok("info")
	assert.Regexp(t, `(?s)emu: [^\n]* \[software\]\n.*kernel +ok`, text)

	text, stderr := sh.ok("info --json --device emu:sm_80")
	assert.Contains(t, stderr, "device: emu:sm_80")
	var found survey
	require.NoError(t, json.Unmarshal([]byte(text), &found))
	assert.Equal(t, sh.path("tuning"), found.TuningDir)
	last := found.Devices[len(found.Devices)-1]
	assert.Equal(t, []string{"emu:sm_80", "emu:sm_80", "sm_80"}, []string{found.Selected, last.Name, last.Arch})
	assert.True(t, last.OK)
	assert.NotContains(t, last.Features, "wgmma")
	for _, name := range []string{"cuda", "vulkan", "webgpu", "levelzero", "rocm", "metal"} {
		assert.True(t,
			slices.ContainsFunc(found.Devices, func(d deviceSurvey) bool { return d.Name == name+":0" }) ||
				slices.ContainsFunc(found.Unavailable, func(u missingBackend) bool { return u.Backend == name && u.Cure != "" }),
			"either a device of %s, or how to get one", name)
	}

	assert.Contains(t, sh.fails("info --device cuda:99", "cuda:99"), "emu: ", "the survey, despite the failure")
}

// TestInfoOnSoftwareDevices has lavapipe and wgpu-native in place, unless one of
// those back ends is under test, and so is there already.
func TestInfoOnSoftwareDevices(t *testing.T) {
	if !gputest.Stream(t).Context().Device().Software {
		t.Skip("it needs no GPU, so it runs with the software devices' tests")
	}
	testenv.Vulkan(t)
	testenv.WebGPU(t)
	sh := newShell(t)
	sh.device = ""
	text, _ := sh.ok("info --json")
	var found survey
	require.NoError(t, json.Unmarshal([]byte(text), &found))
	devices := map[string]deviceSurvey{}
	for _, d := range found.Devices {
		devices[d.Name] = d
	}
	for _, name := range []string{"vulkan:0", "webgpu:0"} {
		assert.True(t, devices[name].OK, "%s in %s", name, text)
		assert.True(t, devices[name].Software, name)
	}
	assert.True(t, found.Selected == "emu" || !devices[found.Selected].Software, "auto chose %s", found.Selected)
}

// Of sm_80 and sm_86, which have the same instructions, only the first has the shared memory for "roomy".
func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{ptx.Define("roomy", func(k *ptx.Builder, out ptx.Out[float32]) {
			i, tile := k.ThreadIdx().X, ptx.NewShared[float32](k, 32<<10)
			tile.Set(i, ptx.Convert[float32](i))
			k.Barrier()
			out.Set(i, tile.At(i.XorC(1)))
		})}
	})
}

func TestPTX(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	list, _ := sh.ok("ptx")
	all := strings.Fields(list)
	list, _ = sh.ok("ptx --arch sm_86")
	ampere := strings.Fields(list)
	require.NotEmpty(t, ampere)
	assert.Subset(t, all, ampere)

	hopper := slices.IndexFunc(all, func(name string) bool { return strings.Contains(name, "wgmma") })
	require.GreaterOrEqual(t, hopper, 0)
	for name, arch := range map[string]string{all[hopper]: "sm_90a", "roomy": "sm_80"} {
		assert.Contains(t, all, name)
		assert.NotContains(t, ampere, name)
		text, _ := sh.ok("ptx --arch " + arch + " " + name)
		assert.Contains(t, text, ".target "+arch)
		assert.Contains(t, text, ".entry")
		assert.Empty(t, sh.fails("ptx --arch sm_86 "+name, name, "sm_86"))
	}
	sh.fails("ptx nothing", `"nothing"`)
	sh.fails("ptx --arch z80", "z80")
}

func storedChoices(t *testing.T, sh *shell) int {
	t.Helper()
	files, err := filepath.Glob(sh.path("tuning/*.json"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	content, err := os.ReadFile(files[0])
	require.NoError(t, err)
	return bytes.Count(content, []byte(`"config"`))
}

func TestTune(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	list, _ := sh.ok("tune --list")
	require.NotEmpty(t, list)
	name := slices.Max(strings.Fields(list))
	sh.fails("tune nothing", `"nothing"`)

	require.NoError(t, os.WriteFile(sh.path("tuning"), nil, 0o666))
	sh.fails("tune "+name, "cannot save", "OXICUDA_TUNING_DIR")
	require.NoError(t, os.Remove(sh.path("tuning")))

	text, stderr := sh.ok("tune -v " + name)
	assert.Contains(t, stderr, "[1/1] "+name)
	assert.Contains(t, text, "\n* ")
	assert.NotContains(t, text, "wrong result")
	assert.Equal(t, 1, storedChoices(t, sh))
}

func TestDemo(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	text, _ := sh.ok("demo")
	assert.Regexp(t, `^kernel .*\ntuned .*\nchecked .*: ok\nrate .* [\d.]+ [GT]FLOP/s`, text)
	assert.Equal(t, 1, storedChoices(t, sh))
}

func TestTheDemosCheckCatchesAWrongEntry(t *testing.T) {
	const n = 8
	ones := slices.Repeat([]dtype.BFloat16{dtype.NewBFloat16(1)}, n*n)
	for entry, right := range map[float64]bool{n: true, n + 0.0625: false, math.NaN(): false} {
		c := slices.Repeat([]dtype.BFloat16{dtype.NewBFloat16(n)}, n*n)
		c[13] = dtype.NewBFloat16(entry)
		_, err := checkProduct(n, ones, ones, c)
		assert.Equal(t, right, err == nil, entry)
	}
}
