package emu_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/emu"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

const header = ".version 8.4\n.target sm_90a\n.address_size 64\n"

// entry wraps a body in a kernel k(in, out), with some registers of each width.
// It starts with tid and cta set, and with src and dst at in and out.
func entry(directives, body string) string {
	return `.visible .entry k(.param .u64 in, .param .u64 out) ` + directives + ` {
.reg .pred p, q; .reg .b16 h<4>; .reg .b32 tid, cta, r<8>; .reg .b64 src, dst, x<4>;
mov.u32 tid, %tid.x; mov.u32 cta, %ctaid.x; ld.param.u64 src, [in]; ld.param.u64 dst, [out];
` + body + "\n}\n"
}

// keep stores r0 in the word of out that belongs to this thread of the grid.
const keep = `
mov.u32 r7, %ntid.x; mad.lo.u32 r7, cta, r7, tid; mad.wide.u32 x3, r7, 4, dst; st.global.u32 [x3], r0;`

// trial is a run of a kernel made by entry. Zero values give one block of one warp.
type trial struct {
	globals, directives, body string
	blocks, threads, shared   int
	in                        []uint32
	words                     int // of out; one for each thread by default
	unchecked                 bool
}

func (tr trial) text() string { return header + tr.globals + "\n" + entry(tr.directives, tr.body) }

// run returns the words of out, which start as zeros.
func (tr trial) run(t testing.TB) ([]uint32, error) {
	t.Helper()
	blocks, threads := max(tr.blocks, 1), tr.threads
	if threads == 0 {
		threads = 32
	}
	out := make([]uint32, max(tr.words, blocks*threads))
	var mem emu.Memory
	in, dst := upload(t, &mem, append(tr.in[:len(tr.in):len(tr.in)], 0)), upload(t, &mem, out)
	err := load(t, tr.text()).Run(t.Context(), &mem, emu.Launch{
		Grid: [3]int{blocks, 1, 1}, Block: [3]int{threads, 1, 1}, Shared: tr.shared, Checks: !tr.unchecked,
		Params: [][]byte{le(t, in), le(t, dst)},
		Views:  []emu.View{{Addr: in, Size: 4 * len(tr.in)}, {Addr: dst, Size: 4 * len(out), Writable: true}},
	})
	download(t, &mem, dst, out)
	return out, err
}

// expect runs the trial, and compares each word of out with want.
func (tr trial) expect(t *testing.T, want func(i int) int) {
	t.Helper()
	got, err := tr.run(t)
	require.NoError(t, err)
	wanted := make([]uint32, len(got))
	for i := range wanted {
		wanted[i] = uint32(want(i))
	}
	require.Equal(t, wanted, got)
	assemble(t, tr.text())
}

// fault runs the trial, which must end in that kind of fault, and returns the report.
func (tr trial) fault(t *testing.T, kind emu.FaultKind) emu.Fault {
	t.Helper()
	_, err := tr.run(t)
	require.ErrorIs(t, err, kind)
	var f *emu.Fault
	require.ErrorAs(t, err, &f)
	return *f
}

// without returns the trial with a part of its body removed.
func (tr trial) without(t *testing.T, part string) trial {
	t.Helper()
	tr.body = replace(t, tr.body, part, "")
	return tr
}

func replace(t testing.TB, text, old, with string) string {
	t.Helper()
	require.Contains(t, text, old)
	return strings.ReplaceAll(text, old, with)
}

func load(t testing.TB, text string) *emu.Kernel {
	t.Helper()
	m, err := emu.Load(text, 90)
	require.NoError(t, err)
	return m.Kernels()[0]
}

// assemble shows that a text is real PTX. It is a subtest, so that only it skips without ptxas.
func assemble(t *testing.T, text string) {
	t.Helper()
	t.Run("ptxas", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "k.ptx")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		out, err := exec.CommandContext(t.Context(), testenv.Tool(t, "ptxas"), "-arch=sm_90a", "-o", path+".o", path).CombinedOutput()
		require.NoError(t, err, "%s", out)
	})
}

func le[T any](t testing.TB, v T) []byte {
	t.Helper()
	b, err := binary.Append(nil, binary.LittleEndian, v)
	require.NoError(t, err)
	return b
}

func upload[T any](t testing.TB, mem *emu.Memory, values []T) uint64 {
	t.Helper()
	data := le(t, values)
	addr, err := mem.Alloc(len(data))
	require.NoError(t, err)
	b, err := mem.Bytes(addr, len(data))
	require.NoError(t, err)
	copy(b, data)
	return addr
}

func download[T any](t testing.TB, mem *emu.Memory, addr uint64, values []T) {
	t.Helper()
	b, err := mem.Bytes(addr, binary.Size(values))
	require.NoError(t, err)
	_, err = binary.Decode(b, binary.LittleEndian, values)
	require.NoError(t, err)
}

func sequence(n int) []uint32 {
	s := make([]uint32, n)
	for i := range s {
		s[i] = uint32(i)
	}
	return s
}

// registers returns "{name0,name1,...}".
func registers(name string, n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(name, i)
	}
	return "{" + strings.Join(names, ",") + "}"
}
