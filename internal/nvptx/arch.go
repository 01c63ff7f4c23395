package nvptx

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Arch is a PTX target.
type Arch struct {
	Name      string // as in the .target directive
	SM        int    // compute capability, times ten
	ISA       int    // the PTX version printed for it, times ten
	Driver    int    // the oldest driver that reads that version, as cuDriverGetVersion counts
	MaxShared int    // bytes for one block
	Features  ir.Feature
}

const (
	turing = ir.FeatPortable | ir.FeatWarp32 | ir.FeatInlinePTX | ir.FeatNamedBarriers | ir.FeatPrintf | ir.FeatGridBarrier
	ampere = turing | ir.FeatAsyncCopy | ir.FeatMMA | ir.FeatMMAFloat64
	ada    = ampere | ir.FeatMMAFloat8
	hopper = ada | ir.FeatBarriers | ir.FeatClusters | ir.FeatTMA | ir.FeatStoreMatrix | ir.FeatSend
)

// archs is in ascending order. Each target gets the oldest PTX version that has
// all its features, so that its text suits as many drivers as possible.
var archs = []Arch{
	{"sm_75", 75, 70, 11000, 64 << 10, turing},
	{"sm_80", 80, 70, 11000, 163 << 10, ampere},
	{"sm_86", 86, 71, 11010, 99 << 10, ampere},
	{"sm_89", 89, 78, 11080, 99 << 10, ampere},
	{"sm_89", 89, 84, 12040, 99 << 10, ada},
	{"sm_90", 90, 80, 12000, 227 << 10, hopper &^ (ir.FeatMMAFloat8 | ir.FeatSend)},
	{"sm_90", 90, 81, 12010, 227 << 10, hopper &^ ir.FeatMMAFloat8},
	{"sm_90", 90, 84, 12040, 227 << 10, hopper},
	{"sm_90a", 90, 80, 12000, 227 << 10, hopper&^(ir.FeatMMAFloat8|ir.FeatSend) | ir.FeatWGMMA},
	{"sm_90a", 90, 81, 12010, 227 << 10, hopper&^ir.FeatMMAFloat8 | ir.FeatWGMMA},
	{"sm_90a", 90, 84, 12040, 227 << 10, hopper | ir.FeatWGMMA},
	{"sm_100", 100, 86, 12070, 227 << 10, hopper},
	{"sm_120", 120, 87, 12080, 99 << 10, hopper},
}

// AnyDriver stands for a driver that reads every PTX version.
const AnyDriver = 1 << 30

// ParseArch returns the target of that name, with the features that a driver
// of the given version can compile. "portable" is the oldest target, with only
// the features that portable kernels may use.
func ParseArch(name string, driver int) (Arch, error) {
	if name == "portable" {
		a := archs[0]
		a.Features = ir.FeatPortable
		return a, nil
	}
	if a, ok := newest(driver, func(a Arch) bool { return a.Name == name }); ok {
		return a, nil
	}
	var known []string
	for i, a := range archs {
		if a.Driver <= driver && (i == 0 || a.Name != archs[i-1].Name) {
			known = append(known, a.Name)
		}
	}
	return Arch{}, fmt.Errorf("unknown architecture %q; use portable or one of %s", name, strings.Join(known, ", "))
}

// ArchFor returns the best target for a GPU of compute capability sm/10 under
// a driver of the given version. It fails if either is too old.
func ArchFor(sm, driver int) (Arch, bool) {
	return newest(driver, func(a Arch) bool { return a.RunsOn(sm) })
}

// RunsOn reports whether a GPU of compute capability sm/10 runs the target's
// PTX. A target that ends in "a" runs on its own generation only.
func (a Arch) RunsOn(sm int) bool {
	return a.SM == sm || a.SM < sm && !strings.HasSuffix(a.Name, "a")
}

func newest(driver int, fits func(Arch) bool) (best Arch, ok bool) {
	for _, a := range archs {
		if a.Driver <= driver && fits(a) {
			best, ok = a, true
		}
	}
	return best, ok
}
