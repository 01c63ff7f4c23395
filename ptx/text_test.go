package ptx_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// TestLeanText counts the instructions that speed depends on.
func TestLeanText(t *testing.T) {
	for name, c := range map[string]struct {
		body func(env)
		want map[string]int
	}{
		"an unrolled loop has one address for each array": {func(e env) {
			for j := range 8 {
				e.shared.Set(e.n.AddC(j).MulC(33).Add(e.ThreadIdx().X), e.in.At(e.n.SubC(j)))
			}
		}, map[string]int{"mad.": 2, "+924]": 1, "+-28]": 1}},
		"variables are forwarded": {func(e env) {
			sum := ptx.NewVar(e.x)
			for range 8 {
				sum.Set(sum.Get().Add(e.x))
			}
			e.buf.Set(e.n, sum.Get())
		}, map[string]int{"add.rn.f32": 8, "mov.f32": 2}},
		"a loop's counter divides by shifting": {func(e env) {
			for i := range e.GridStride(e.n) {
				e.buf.Set(i.DivC(8), e.in.At(i.RemC(8)))
			}
		}, map[string]int{"div.": 0, "rem.": 0, "not.": 0, "@": 1}},
		"narrow vectors move as words": {func(e env) {
			bytes := ptx.NewShared[int8](e.Builder, 64)
			bytes.Store(e.n, bytes.Load(e.Int(0), 16)...)
		}, map[string]int{"ld.shared.v4.b32": 1, "st.shared.v4.b32": 1, "cvt.": 0, "prmt": 0}},
		"two floats narrow at once": {func(e env) {
			narrow := ptx.Convert[dtype.BFloat16, float32]
			ptx.NewShared[dtype.BFloat16](e.Builder, 2).Store(e.n, narrow(e.x), narrow(e.x.Neg()))
		}, map[string]int{"cvt.": 1, "cvt.rn.bf16x2.f32": 1}},
	} {
		text, err := define(nil, c.body).PTX("sm_80")
		require.NoError(t, err)
		for part, n := range c.want {
			assert.Equal(t, n, strings.Count(text, part), "%s: %q in\n%s", name, part, text)
		}
	}
}
