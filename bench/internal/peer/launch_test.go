//go:build linux && !nodynlib

package peer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

func TestLaunchLoopCountsAndStopsAtAFailure(t *testing.T) {
	testenv.Tool(t, "cc")
	loop, err := compile(launchLoop)
	require.NoError(t, err)
	calls := 0
	launch := c.NewCallback(func(uintptr) { calls++ })
	require.NoError(t, loop.call("launches", c.Int(launch), c.Int(0), c.Int(0), c.Int(7)))
	assert.Equal(t, 7, calls)

	refusing, err := compile("int launch(void) { return 700; }")
	require.NoError(t, err)
	require.ErrorContains(t, loop.call("launches", c.Int(refusing.Func("launch")), c.Int(0), c.Int(0), c.Int(7)), "700")

	_, err = compile("not C")
	assert.ErrorContains(t, err, "compiling the peer")
}
