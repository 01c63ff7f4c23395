package host

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend/internal/staging"
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// device is what one user has made on a GPU. Metal itself has one object for each GPU, shared by all.
type device struct {
	*adapter
	capped  hal.Info
	maxSide uint32 // threads along a side of one dispatch, which Metal counts in 32 bits
	staging staging.Pool
	// scratch is where empty buffers point, and what a batch clears if it must run only to tell the time.
	scratch *memory
	// The kernels that copy and clear single bytes, compiled when first needed.
	copier, clearer func() (hal.Program, error)

	fault    atomic.Pointer[hal.Error]
	encoding sync.RWMutex // held shared while a batch is encoded

	mu       sync.Mutex
	programs []*program
}

func openDevice(a *adapter, info hal.Info) (_ hal.Device, err error) {
	d := &device{adapter: a, capped: info, maxSide: math.MaxUint32}
	d.staging.Device = d
	d.copier, d.clearer = d.byteMover(true), d.byteMover(false)
	if d.scratch, err = d.alloc(hal.Alignment, mtl.ResourceStorageModePrivate); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *device) Info() hal.Info { return d.capped }

func (d *device) Load([]byte) (hal.Module, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	return nil, &hal.Error{
		Kind: hal.ErrUnsupported, Cause: "a Metal device cannot load PTX or other foreign code", Cure: "write the kernel with package ptx, or open a CUDA device",
	}
}

func (d *device) Close() error {
	mtl.Pool(func() {
		for _, p := range d.programs {
			p.release()
		}
		d.scratch.buffer.Release()
	})
	return d.staging.Close()
}
