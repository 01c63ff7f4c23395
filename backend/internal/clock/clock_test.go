package clock_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/backend/internal/clock"
)

func TestElapsed(t *testing.T) {
	for name, c := range map[string]struct {
		from, to     uint64
		bits         uint32
		nanosPerTick float64
		want         time.Duration
	}{
		"forwards":                  {2, 5, 36, 10, 30},
		"backwards":                 {5, 2, 64, 1, -3},
		"across the wrap":           {1<<36 - 5, 15, 36, 1e8, 2 * time.Second},
		"backwards across the wrap": {15, 1<<36 - 5, 36, 1e8, -2 * time.Second},
		"across the wrap of a word": {1<<64 - 1, 999, 64, 1, time.Microsecond},
		"the longest":               {0, 1<<31 - 1, 32, 1, 1<<31 - 1},
		"junk in the spare bits":    {7<<36 + 2, 3<<36 + 5, 36, 1, 3},
		"more bits than a word":     {1 << 63, 1<<63 + 1000, 128, 1, time.Microsecond},
		"a fraction in the period":  {0, 19_200_000, 36, 1e9 / 19_200_000, time.Second},
		"to the nearest nanosecond": {0, 2, 64, 83.333, 167},
	} {
		assert.Equal(t, c.want, clock.Elapsed(c.from, c.to, c.bits, c.nanosPerTick), name)
	}
}
