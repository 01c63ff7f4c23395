package emu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/emu"
)

func choose(first bool, a, b int) int {
	if first {
		return a
	}
	return b
}

func TestWarpInstructions(t *testing.T) {
	const odd = "and.b32 r1, tid, 1; setp.eq.u32 p, r1, 1; "
	const halves = "setp.lt.u32 p, tid, 16; selp.b32 r1, 0xFFFF, 0xFFFF0000, p; "
	for _, c := range []struct {
		body string
		want func(lane int) int
	}{
		{"mov.u32 r0, tid; shfl.sync.bfly.b32 r0, r0, 5, 31, -1;", func(l int) int { return l ^ 5 }},
		{"shfl.sync.up.b32 r0|p, tid, 3, 0, -1; @!p mov.u32 r0, 99;", func(l int) int { return choose(l < 3, 99, l-3) }},
		{"shfl.sync.down.b32 r0, tid, 2, 0x181F, -1;", func(l int) int { return choose(l%8 < 6, l+2, l) }},
		{"shfl.sync.idx.b32 r0, tid, 19, 0x101F, -1;", func(l int) int { return l&16 + 3 }},
		{odd + "vote.sync.ballot.b32 r0, !p, -1;", func(int) int { return 0x55555555 }},
		{halves + "setp.eq.u32 p, tid, 3; vote.sync.any.pred q, p, r1; selp.b32 r0, 1, 0, q;", func(l int) int { return 1 - l/16 }},
		{odd + "vote.sync.uni.pred q, p, -1; selp.b32 r0, 1, 2, q;", func(int) int { return 2 }},
		{"shr.u32 r1, tid, 3; match.any.sync.b32 r0, r1, -1;", func(l int) int { return 0xFF << (l &^ 7) }},
		{halves + "redux.sync.add.u32 r0, tid, r1;", func(l int) int { return choose(l < 16, 120, 376) }},
		{"sub.u32 r1, tid, 7; redux.sync.min.s32 r0, r1, -1;", func(int) int { return -7 }},
		{"elect.sync _|p, -1; selp.b32 r0, 1, 0, p;", func(l int) int { return choose(l == 0, 1, 0) }},
		{"mov.u32 r0, %lanemask_le;", func(l int) int { return 2<<l - 1 }},
		{odd + "mov.u32 r0, 0; @p bra L; activemask.b32 r0; L:", func(l int) int { return choose(l%2 == 0, 0x55555555, 0) }},
		// Lanes leave the loop one by one, and meet again after it.
		{"mov.u32 r1, 0; L: add.u32 r1, r1, 1; setp.le.u32 p, r1, tid; @p bra L; activemask.b32 r0; add.u32 r0, r0, r1;", func(l int) int { return l }},
		// Some lanes come by a detour that lies after the shuffle.
		{
			odd + "mov.u32 r2, tid; @p bra FAR; BACK: shfl.sync.bfly.b32 r0, r2, 1, 31, -1; bra END; FAR: add.u32 r2, r2, 100; bra BACK; END:",
			func(l int) int { return choose(l%2 == 0, l+101, l-1) },
		},
		{"mov.u32 r0, 1; { .reg .b32 r0; mov.u32 r0, 2; bra L; trap; L: } { bra L; trap; L: add.u32 r0, r0, 4; }", func(int) int { return 5 }},
	} {
		t.Run(c.body, func(t *testing.T) { trial{body: c.body + keep}.expect(t, c.want) })
	}
}

func TestMemberMaskMustNameTheLane(t *testing.T) {
	f := trial{body: "bar.warp.sync 0xFFFF;"}.fault(t, emu.Illegal)
	require.Equal(t, [3]int{16, 0, 0}, f.Thread)
}

func TestBarrierReductions(t *testing.T) {
	trial{threads: 80, body: `setp.lt.u32 p, tid, 50; bar.red.popc.u32 r0, 0, p;
		bar.red.and.pred q, 1, p; @q add.u32 r0, r0, 100; bar.red.or.pred q, 1, p; @q add.u32 r0, r0, 1000;` + keep,
	}.expect(t, func(int) int { return 1050 })
}

// Registers share slots, which must not show in values that live round a loop,
// are written under a guard, or are never written.
func TestRegisterLives(t *testing.T) {
	var chain strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&chain, "add.u32 %%t%d, %%t%d, 1;\n", i+1, i)
	}
	got, err := trial{body: `.reg .b32 %t<5000>, carried, once, never;
		mov.u32 r1, 0; mov.u32 r0, 0;
		L: setp.eq.u32 p, r1, 0; @p mov.u32 once, 7; @!p add.u32 r0, r0, carried; add.u32 r0, r0, once;
		add.u32 carried, tid, r1; mov.u32 %t0, r0;` + chain.String() + `mov.u32 r0, %t3000;
		add.u32 r1, r1, 1; setp.lt.u32 p, r1, 3; @p bra L; add.u32 r0, r0, never;` + keep}.run(t)
	require.NoError(t, err)
	for l, x := range got {
		require.EqualValues(t, 3*3007+l+(l+1)-1, x)
	}
}
