package emu_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/emu"
	"github.com/oxicuda-go/oxicuda/internal/emu/syntax"
)

func TestLink(t *testing.T) {
	user := trial{
		globals: ".extern .func (.reg .b32 y) scale(.reg .b32 x); .extern .global .u32 bias; .weak .const .u32 factor = 2; .global .u32 own = 100;",
		body:    "call (r0), scale, (7); ld.global.u32 r1, [bias]; add.u32 r0, r0, r1; ld.global.u32 r1, [own]; add.u32 r0, r0, r1; st.global.u32 [bias], r0;",
	}.text()
	const library = header + `.visible .global .u32 bias; .visible .const .u32 factor = 3; .global .u32 own = 1000;
		.visible .func (.reg .b32 y) scale(.reg .b32 x) { .reg .b32 a, b; ld.const.u32 a, [factor]; ld.global.u32 b, [own]; mad.lo.u32 y, x, a, b; }`
	m, err := emu.Link([]string{user, library}, 90)
	require.NoError(t, err)
	assert.Equal(t, []string{"own", "bias", "factor"}, m.Variables())
	assert.Equal(t, 4, m.Kernel("k").ConstBytes)

	var mem emu.Memory
	require.NoError(t, m.Bind(&mem))
	require.ErrorIs(t, m.Bind(&emu.Memory{}), emu.ErrInvalid)
	variable := func(name string) []byte {
		addr, size, ok := m.Variable(name)
		require.True(t, ok)
		b, err := mem.Write(addr, size)
		require.NoError(t, err)
		return b
	}
	one := emu.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{1, 1, 1}, Params: [][]byte{make([]byte, 8), make([]byte, 8)}, Views: []emu.View{}, Checks: true}
	require.NoError(t, m.Kernel("k").Run(t.Context(), &mem, one))
	assert.EqualValues(t, 1121, binary.LittleEndian.Uint32(variable("bias")))
	variable("factor")[0] = 10
	require.NoError(t, m.Kernel("k").Run(t.Context(), &mem, one))
	assert.EqualValues(t, 1121+1170, binary.LittleEndian.Uint32(variable("bias")))
	m.Unbind()
	addr, _, _ := m.Variable("bias")
	_, err = mem.Bytes(addr, 4)
	require.ErrorIs(t, err, emu.ErrInvalid)

	for want, texts := range map[string][]string{
		"PTX line 8: unresolved symbol scale":            {user},
		"text 3 of 3: PTX line 4: duplicate symbol bias": {user, library, library},
		"duplicate symbol k":                             {user, user},
		"not those that scale is defined with":           {user, replace(t, library, ".b32 x)", ".b32 x, .reg .b32 z)")},
		"bias is a .global variable here":                {user, replace(t, library, ".global .u32 bias", ".const .u32 bias")},
		"text 2 of 2: PTX line 5: unknown":               {user, replace(t, library, "mad.lo", "frobnicate")},
		"no text":                                        nil,
	} {
		_, err := emu.Link(texts, 90)
		assert.ErrorContains(t, err, want)
		assert.ErrorAs(t, err, new(*syntax.Error))
	}
}

func TestIndexedBranch(t *testing.T) {
	tr := trial{body: `rem.u32 r1, tid, 3; mov.u32 r0, 0; T: .branchtargets A, B, C; brx.idx r1, T;
		C: add.u32 r0, r0, 100; B: add.u32 r0, r0, 10; A: add.u32 r0, r0, 1;` + keep}
	tr.expect(t, func(i int) int { return []int{1, 11, 111}[i%3] })
	tr.without(t, ", C").fault(t, emu.Illegal)
}

func TestStack(t *testing.T) {
	tr := trial{body: `mov.u32 r0, 0; L: stacksave.u64 x0; alloca.u64 x1, 4096; st.local.u32 [x1+4092], r0; ld.local.u32 r0, [x1+4092];
		stackrestore.u64 x0; add.u32 r0, r0, 1; setp.lt.u32 p, r0, 100; @p bra L;` + keep}
	tr.expect(t, func(int) int { return 100 })
	tr.without(t, "stackrestore.u64 x0;").fault(t, emu.StackOverflow)
	trial{body: "alloca.u64 x1, 8; st.local.u32 [x1+8], 0;"}.fault(t, emu.OutOfBounds)
	trial{body: "mov.u64 x0, 8; P: .callprototype ()_ (); call x0, (), P;"}.fault(t, emu.Illegal)
}

func TestHeap(t *testing.T) {
	const declarations = ".extern .func (.param .b64 p) malloc(.param .b64 n); .extern .func free(.param .b64 p);"
	trial{globals: declarations, body: "call (x0), malloc, (1048576); setp.ne.u64 p, x0, 0; selp.b32 r0, 1, 0, p;" + keep}.
		expect(t, func(i int) int { return choose(i < 8, 1, 0) })
	trial{globals: declarations, body: "call (x0), malloc, (1); call free, (x0); call free, (x0);"}.fault(t, emu.Illegal)
	trial{globals: declarations, body: "call free, (dst);"}.fault(t, emu.Illegal)
}

func TestLaunchOptions(t *testing.T) {
	k := load(t, trial{directives: ".maxclusterrank 4"}.text())
	for want, change := range map[string]func(*emu.Launch){
		"at most 4 are resident":  func(l *emu.Launch) { l.Cooperative, l.Processors = true, 2 },
		"more than 4 blocks":      func(l *emu.Launch) { l.Cluster = [3]int{6, 1, 1} },
		"multiple of its cluster": func(l *emu.Launch) { l.Cluster = [3]int{4, 1, 1} },
	} {
		l := emu.Launch{Grid: [3]int{6, 1, 1}, Block: [3]int{1024, 1, 1}, Params: [][]byte{make([]byte, 8), make([]byte, 8)}}
		require.NoError(t, k.Validate(l))
		change(&l)
		assert.ErrorContains(t, k.Validate(l), want)
	}
}

func TestAsynchronousStores(t *testing.T) {
	// Each block of a pair sends to the other, whose mbarrier expects 128 bytes.
	const start = slots + `.reg .b32 peer, remote, bar; st.shared.u32 [mine], 5; st.shared.u32 [mine+128], tid; fence.proxy.async;
		@p mbarrier.init.shared.b64 [mb], 1; barrier.cluster.arrive; barrier.cluster.wait;
		@p mbarrier.arrive.expect_tx.shared.b64 _, [mb], 128; xor.b32 peer, cta, 1;
		mapa.shared::cluster.u32 remote, mine, peer; mov.u32 bar, mb; mapa.shared::cluster.u32 bar, bar, peer;`
	const end = `L: mbarrier.try_wait.parity.acquire.cluster.shared.b64 q, [mb], 0; @!q bra L; ld.shared.u32 r0, [mine];
		barrier.cluster.arrive; barrier.cluster.wait;` + keep
	const signal = ".mbarrier::complete_tx::bytes"
	for send, added := range map[string]int{
		"st.async.weak.shared::cluster" + signal + ".u32 [remote], tid, [bar];":                                       0,
		"red.async.relaxed.cluster.shared::cluster" + signal + ".add.u32 [remote], tid, [bar];":                       5,
		"@p cp.async.bulk.shared::cluster.shared::cta" + signal + " [remote], [mine+128], 128, [bar];":                0,
		"@p cp.reduce.async.bulk.shared::cluster.shared::cta" + signal + ".add.u32 [remote], [mine+128], 128, [bar];": 5,
	} {
		trial{directives: ".reqnctapercluster 2", blocks: 2, body: start + send + end}.expect(t, func(i int) int { return i%32 + added })
	}
	alone := strings.Replace(start, "xor.b32 peer, cta, 1;", "mov.b32 peer, 0;", 1)
	trial{directives: ".reqnctapercluster 1", body: alone + "st.async.shared::cluster" + signal + ".u32 [remote], tid, [bar];" + end}.fault(t, emu.Illegal)
	trial{blocks: 3, body: slots + `st.shared.u32 [mine], tid; fence.proxy.async; bar.sync 0;
		@p cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [dst], [s], 128; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`,
	}.expect(t, func(i int) int { return choose(i < 32, 3*i, 0) })
}
