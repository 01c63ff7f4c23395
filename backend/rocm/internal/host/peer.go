package host

import (
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

var _ hal.Peer = (*device)(nil)

func (d *device) IsPeer(other hal.Device) bool {
	o, ok := other.(*device)
	return ok && o.system == d.system
}

// CopyPeer is an ordinary copy, as a runtime's GPUs share one address space.
func (d *device) CopyPeer(q hal.Queue, dst hal.Span, _ hal.Device, src hal.Span) error {
	return q.Copy(dst, src)
}

func (d *device) CanAccess(other hal.Device) (bool, error) {
	peer := other.(*device).index
	if peer == d.index {
		return true, d.faulted()
	}
	var can int32
	err := d.do(&d.api.DeviceCanAccessPeer, dynlib.Ptr(&can), dynlib.Int(d.index), dynlib.Int(peer))
	return can != 0, err
}

func (d *device) SetAccess(other hal.Device, allow bool) (err error) {
	switch peer := other.(*device).index; {
	case peer == d.index:
		err = d.faulted()
	case allow:
		_, err = d.unless(hip.ErrorPeerAccessAlreadyEnabled, &d.api.DeviceEnablePeerAccess, dynlib.Int(peer), dynlib.Int(0))
	default:
		_, err = d.unless(hip.ErrorPeerAccessNotEnabled, &d.api.DeviceDisablePeerAccess, dynlib.Int(peer))
	}
	return err
}
