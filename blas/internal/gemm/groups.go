package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// The sizes of groups are known only on the device. So a small kernel first
// lists the rows of tiles, and the product walks that table as if it were a matrix.
// The table starts with its count. Each entry then has a group, a first row, and
// the group's end.
const groupEntry = 4

func (p Product) groupTable(s *driver.Stream, c Config) (table memory.Buffer[int32], err error) {
	if !p.grouped() {
		return table, nil
	}
	if table, err = memory.Scratch[int32](s, groupEntry*(1+c.groupStacks(p.C.Rows, p.items()))); err != nil {
		return table, err
	}
	if err = launch.Run(s, groupsKernel, kit.For(p.items()), table, view.Typed[int32](p.Groups), p.C.Rows, c.stackRows()); err != nil {
		_ = table.Close() // which never fails
	}
	return table, err
}

// groupStacks returns the most rows of tiles that groups of m rows in all can need.
func (c Config) groupStacks(m, groups int) int { return min(m/c.stackRows()+groups, m) }

// groupsKernel raises an offset to the one before it and lowers it to m, so that
// bad ones can neither overlap nor leave the matrix. Each thread walks all the
// offsets up to its own group's: there are seldom more than hundreds.
var groupsKernel = ptx.Define("gemm_groups", func(k *ptx.Builder, table ptx.Out[int32], offsets ptx.In[int32], m, stack ptx.Int) {
	k.EndPrologue()
	groups, narrow := offsets.Len().SubC(1), ptx.Convert[int32, int]
	offset := func(i ptx.Int) ptx.Int { return ptx.Convert[int](offsets.At(i)).Min(m) }
	for group := range k.GridStride(groups) {
		start, place := ptx.NewVar(offset(k.Int(0)).MaxC(0)), ptx.NewVar(k.Int(0))
		for i := range k.Range(group) {
			end := offset(i.AddC(1)).Max(start.Get())
			place.Set(place.Get().Add(end.Sub(start.Get()).Add(stack).SubC(1).Div(stack)))
			start.Set(end)
		}
		end := offset(group.AddC(1))
		for row := range k.Stride(start.Get(), end, stack) {
			place.Set(place.Get().AddC(1))
			table.Store(place.Get().MulC(groupEntry), narrow(group), narrow(row), narrow(end), narrow(end))
		}
		k.If(group.Eq(groups.SubC(1)), func() { table.Set(k.Int(0), narrow(place.Get())) })
	}
})
