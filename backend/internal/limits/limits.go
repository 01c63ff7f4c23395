// Package limits fits devices to the caps that users name, and launches to devices.
package limits

import (
	"fmt"
	"iter"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
)

// Cap applies the limit of [hal.Adapter.Open] to a device that stands in for none
// of NVIDIA's. The api is for messages: "Vulkan".
func Cap(info hal.Info, limit, api string) (hal.Info, error) {
	switch limit {
	case "":
	case "portable":
		info.Arch, info.Features, info.Matrices = info.Arch+"-portable", info.Features&ir.FeatPortable, nil
	default:
		kind := hal.ErrInvalid
		if _, err := nvptx.ParseArch(limit, nvptx.AnyDriver); err == nil {
			kind = hal.ErrUnsupported
		}
		return hal.Info{}, &hal.Error{Kind: kind, Cause: fmt.Sprintf("a %s device has no cap %q", api, limit), Cure: `use "portable", or none`}
	}
	return info, nil
}

// Boxes cuts a grid into boxes within a device's limits, and yields the first
// block and the size of each.
func Boxes(grid [3]int, limit [3]uint32) iter.Seq2[[3]int, [3]int] {
	return func(yield func(base, size [3]int) bool) {
		var base, size [3]int
		for base[2] < grid[2] {
			for i := range size {
				size[i] = int(min(uint32(grid[i]-base[i]), limit[i]))
			}
			if !yield(base, size) {
				return
			}
			base[0] += size[0]
			for i := 0; i < 2 && base[i] == grid[i]; i++ {
				base[i] = 0
				base[i+1] += size[i+1]
			}
		}
	}
}
