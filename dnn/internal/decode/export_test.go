package decode

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// SplitEagerly has even short sequences split until the test ends: to fill the device, or else for their length.
func SplitEagerly(t testing.TB, forLength bool) {
	old := usual
	t.Cleanup(func() { usual = old })
	if usual.busy, usual.evenly = 3000, false; forLength {
		usual.longest = 3 * tileKeys
	} else {
		usual.shortest = 1
	}
}

func TestEvened(t *testing.T) {
	for _, c := range []struct{ unsplit, splits, most, want int }{
		{128, 1, 64, 1}, {32, 4, 64, 4}, {96, 2, 64, 1}, {160, 1, 64, 3}, {160, 1, 2, 2}, {72, 2, 64, 5}, {8, 3, 3, 3},
	} {
		assert.Equal(t, c.want, evened(c.splits, c.most, c.unsplit, 132), "%+v", c)
	}
}
