package fused

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Tuning is the choices that speed depends on. With the zero Tuning, nothing takes the kernels for few tokens.
type Tuning struct {
	Tokens int // the most that a product takes, up to MaxTokens
	Warps  int // in a product's block
	Stages int // in each warp's ring
	Busy   int // the most blocks of a product, for 100 multiprocessors
	Ahead  int // steps past its ring that a waiting warp brings into the L2 cache

	Pages          int // in the longest table that Attend takes
	AttentionWarps int
	AttentionKeys  int // that a thread reads at once
}

// Usual is the default.
var Usual = Tuning{Tokens: MaxTokens, Warps: 8, Stages: 4, Busy: 200, Ahead: 1, Pages: 64, AttentionWarps: 16, AttentionKeys: 4}

// relay says whether a kernel may start while the one before it runs, as from sm_90 on.
//
// It is [ptx.Builder.EndPrologue] in two halves. The memory would idle while one kernel ends
// and the next gets its input, so the next one reads its weights just then: it must read
// buffers before it waits, and be started neither much earlier nor later.
type relay bool

func relayOn(d driver.Device) relay {
	return relay(d.Features.Has(ptx.FeatureClusters | ptx.FeatureInlinePTX))
}

// wait holds a thread until earlier kernels have ended. Before it, a kernel writes
// no buffer, and reads only what was there before [Embed].
// It may prefetch anything, since every write passes through the L2 cache.
func (r relay) wait(k *ptx.Builder) {
	if r {
		k.InlinePTX("griddepcontrol.wait;")
	}
}

// release lets the next kernel start, once every block has released it or ended. It follows wait.
func (r relay) release(k *ptx.Builder) {
	if r {
		k.InlinePTX("griddepcontrol.launch_dependents;")
	}
}

func (r relay) launch(c launch.Config) launch.Config {
	if r {
		return c.Dependent()
	}
	return c
}
