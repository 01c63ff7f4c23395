package kerneltest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func TestCacheHintsChangeNothing(t *testing.T) {
	s := gputest.Stream(t)
	hinted := ptx.Define("hinted", func(k *ptx.Builder, out ptx.Out[uint8], in, unread ptx.In[uint8]) {
		i := k.GlobalIdx().X
		in.Streaming()
		out.Streaming()
		in.Prefetch(i)
		k.If(i.Lt(unread.Len()), func() { unread.Prefetch(i) })
		k.Barrier()
		out.Set(i, in.At(i))
	})
	text, err := hinted.PTX("sm_75")
	require.NoError(t, err)
	for _, hint := range []string{"prefetch.global.L2", "ld.global.cs", "st.global.cs"} {
		require.Contains(t, text, hint)
	}
	host := gputest.Random[uint8](1, 32)
	out := gputest.Output[uint8](t, s, len(host))
	require.NoError(t, launch.Run(s, hinted, launch.Grid(1).Block(len(host)), out, gputest.Input(t, s, host), gputest.Input(t, s, host[:5])))
	require.Equal(t, host, gputest.Read(t, s, out))
}
