package nd

import "github.com/oxicuda-go/oxicuda/memory"

// Overlaps reports whether two arrays may share a byte. It knows that slices of one
// array along any dimension do not, though they interleave.
func (a Array) Overlaps(b Array) bool {
	if !memory.Overlap(a.Data, b.Data) {
		return false
	}
	distance, _ := memory.Distance(a.Data, b.Data)
	for _, stride := range a.Strides {
		if period := stride * a.Type.Size(); period > 0 {
			if start := (distance%period + period) % period; a.extent(period) <= start && start+b.extent(period) <= period {
				return false
			}
		}
	}
	return true
}

// extent returns the bytes that a spans, leaving out steps that are whole periods.
func (a Array) extent(period int) int {
	bytes := a.Type.Size()
	for dim, stride := range a.Strides {
		if step := stride * a.Type.Size(); step%period != 0 {
			bytes += step * (a.Shape[dim] - 1)
		}
	}
	return bytes
}
