package fused

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		r := rotation{heads{nd.BFloat16, 8, 64}, 32}
		return []*ptx.Kernel{
			kernel.Of(streamer{
				typ: r.typ, bits: 4, rows: 3072, depth: 2048, gap: r.size / 2, normed: true,
				ending: Rotated, rotation: r, warps: Usual.Warps, stages: Usual.Stages,
			}),
			kernel.Of(attender{r.heads, r.queries, Usual.AttentionWarps, Usual.AttentionKeys, false}),
		}
	})
}
