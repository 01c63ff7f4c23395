package kernel

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Grid gives a thread for each of n steps of a grid-stride loop, as far as the
// device allows. The kernel's blocks have 256 threads, as they do by default.
func Grid(s *driver.Stream, n int) launch.Config {
	const most = 1 << 21 // blocks; more would make the thread count need wide indices
	return launch.Grid(min(kit.CeilDiv(n, 256), s.Context().Device().MaxGrid[0], most))
}
