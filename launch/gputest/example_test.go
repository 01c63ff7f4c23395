package gputest_test

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

func ExampleCompare() {
	got := []float32{1.0000001, float32(math.NaN()), gputest.Poison[float32]()}
	fmt.Println(gputest.Compare(got, []float64{1, 2, 3}, gputest.Tolerance{Rel: 1e-6}))
	// Output:
	// gputest: 2 of 3 elements are wrong, with tolerance {Abs:0 Rel:1e-06}:
	// 	[1] is NaN, want 2 (off by NaN)
	// 	[2] is poison (never written, or computed from a guard zone), want 3
}
