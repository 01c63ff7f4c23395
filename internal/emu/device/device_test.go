package device

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/emu"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func TestConforms(t *testing.T) { haltest.Run(t, adapter{}, "") }

func TestLimits(t *testing.T) {
	info := adapter{}.Info()
	assert.Equal(t, "sm_90a", info.Arch)
	assert.True(t, info.Software)
	assert.True(t, info.Features.Has(ir.FeatWGMMA))

	info = haltest.Open(t, adapter{}, "sm_86").Device.Info()
	assert.Equal(t, "sm_86", info.Arch)
	assert.Equal(t, 101376, info.MaxShared)
	assert.False(t, info.Features.Has(ir.FeatTMA))
}

func TestFaultCarriesTheReportAndSparesOtherDevices(t *testing.T) {
	other := haltest.Open(t, adapter{}, "")
	err := haltest.Fault(t, adapter{})
	var report *emu.Fault
	require.ErrorAs(t, err, &report)
	assert.EqualError(t, err, report.Error())
	assert.ErrorIs(t, err, emu.OutOfBounds)

	p, _ := other.Function(haltest.ForeignPTX, "ramp")
	other.CheckRamp(p)
}

func TestKernelIsConfinedToItsSpans(t *testing.T) {
	r := haltest.Open(t, adapter{}, "")
	sum, x := r.Alloc(128), r.From(haltest.Count(0, 32))
	short := x
	short.Size -= 4
	r.Must(r.Queue.Launch(r.Compile(haltest.Add()), haltest.AddLaunch(sum, short, short, 0)))
	assert.ErrorIs(t, r.Queue.Download(nil, hal.Span{}), emu.OutOfBounds)
}

func TestViewsCarryAccess(t *testing.T) {
	m := &memory{addr: 4096, size: 512}
	args := haltest.AddLaunch(hal.Span{Memory: m, Size: 128}, hal.Span{Memory: m, Offset: 256, Size: 64}, hal.Span{}, 0).Args
	assert.Equal(t, []emu.View{{Addr: 4096, Size: 128, Writable: true}, {Addr: 4352, Size: 64}},
		(&program{params: haltest.Add().Params}).views(args))
	assert.Equal(t, []emu.View{{Addr: 0x1100, Size: 64, Writable: true}}, new(program).views(args[2:]))
	assert.NotNil(t, new(program).views(nil))
}

func TestMemoryFreedTooEarlyIsAFault(t *testing.T) {
	r := haltest.Open(t, adapter{}, "")
	m, err := r.Device.Alloc(4)
	r.Must(err)
	gate := make(chan struct{})
	r.Must(r.Queue.Call(func() { <-gate }))
	r.Must(r.Queue.Zero(hal.Span{Memory: m, Size: 4}))
	r.Must(m.Close())
	close(gate)
	assert.ErrorIs(t, r.Queue.Download(nil, hal.Span{}), hal.ErrFault)
}

const endless = `.version 7.0
.target sm_75
.address_size 64
.visible .entry endless()
.maxntid 32
{
	.reg .b64 %n;
	.reg .pred %more;
	mov.u64 %n, 0;
again:
	add.u64 %n, %n, 1;
	setp.ne.u64 %more, %n, 0;
	@%more bra again;
	ret;
}
`

func threads(n int) *hal.Launch { return &hal.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{n, 1, 1}} }

func TestCloseStopsARunningKernel(t *testing.T) {
	r := haltest.Open(t, adapter{}, "")
	p, _ := r.Function(endless, "endless")
	q, err := r.Device.NewQueue()
	r.Must(err)
	e := r.NewEvent()
	r.Must(q.Launch(p, threads(1)))
	r.Must(q.Record(e))
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, e.Wait(ctx), context.DeadlineExceeded)
	r.Must(q.Close())
	r.Finish()
}

func TestRefusedLaunchIsNoFault(t *testing.T) {
	r := haltest.Open(t, adapter{}, "")
	p, _ := r.Function(endless, "endless")
	assert.ErrorIs(t, r.Queue.Launch(p, threads(64)), hal.ErrInvalid)
	r.Finish()
}

func TestMachineCodeIsRefused(t *testing.T) {
	_, err := haltest.Open(t, adapter{}, "").Device.Load([]byte("\x7fELF\x02\x01"))
	assert.ErrorIs(t, err, hal.ErrUnsupported)
}
