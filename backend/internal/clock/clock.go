// Package clock turns a device's timestamps into durations.
package clock

import (
	"math"
	"time"
)

// Elapsed subtracts two readings of a clock that has that many bits, and wraps around. It
// takes the shorter way from one to the other, so the result may be negative.
func Elapsed(from, to uint64, bits uint32, nanosPerTick float64) time.Duration {
	spare := 64 - min(bits, 64)
	ticks := int64((to-from)<<spare) >> spare
	return time.Duration(math.Round(float64(ticks) * nanosPerTick))
}
