package gemm

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// empty is the kernel for a product of nothing, which still scales and finishes C.
type empty struct{ portable }

var emptyConfig = Config{Family: "empty", TileM: 8, TileN: 32, Cluster: 1, Band: 1}

func (p Product) runEmpty(s *driver.Stream) error {
	p.Alpha, p.ScaleA, p.ScaleB = 0, Line{}, Line{}
	if p.Beta == 1 && p.fused() == (fused{}) {
		return nil
	}
	table, err := p.groupTable(s, emptyConfig)
	if err != nil {
		return err
	}
	defer table.Close()
	v, args := p.variant(s.Context(), emptyConfig), kit.Args()
	v.form.TransA, v.form.TransB = false, false
	p.passFrame(args, emptyConfig.Band, table)
	p.passResult(args, v)
	return kit.Run(s, v.kernel(), kit.Grid(s, p.places(emptyConfig)), args)
}

func (empty) define(k *ptx.Builder, v variant) {
	k.SetBlock(v.TileM * v.TileN)
	out, thread := newResult(newFrame(k, v)), k.ThreadIdx().X
	for t := range out.tiles() {
		out.writeEach(t, []run{{t.row.Add(thread.DivC(v.TileN)), t.col.Add(thread.RemC(v.TileN)), []value{zero(k, v.form.sum())}}})
	}
}
