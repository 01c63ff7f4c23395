package fuse

import (
	"fmt"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// shareRepeats keeps one of the elementwise nodes, or reshapes, that do the same to the same
// values. Exporters work out an attention mask anew for each layer, for instance.
func shareRepeats(p *op.Program) {
	type work struct {
		expr     each.Expr
		operands string
	}
	done := map[work]*op.Value{}
	for n := range working(p) {
		var key work
		if n.Expr != nil && !n.Varies {
			key.expr = n.Expression()
		} else if n.Op != "Reshape" {
			continue
		}
		var operands strings.Builder
		for _, v := range n.In {
			if v != nil && scalar(v) {
				fmt.Fprintf(&operands, "%v%x ", v, v.Host.Data)
			} else {
				fmt.Fprintf(&operands, "%p ", v)
			}
		}
		if key.operands = operands.String() + n.Out[0].String(); done[key] == nil {
			done[key] = n.Out[0]
		}
		p.Replace(n.Out[0], done[key])
	}
}
