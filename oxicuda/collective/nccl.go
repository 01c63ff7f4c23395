package collective

import (
	"context"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

var errNoNCCL = nd.Unsupported("NCCL is not bound yet")

// ID names one NCCL communicator. It is NCCL's own ncclUniqueId: plain bytes, to send by any means.
type ID [128]byte

// NewID makes an ID. One rank does so, and gives it to the others.
func NewID() (ID, error) { return ID{}, errNoNCCL }

// ShareID makes an ID on rank 0 of another communicator, such as [MPI]'s, and returns it on every rank.
func ShareID(c Communicator) (ID, error) { return ID{}, errNoNCCL }

// ShareIDByFile is [ShareID] through files whose names start with path, in a folder that every rank sees.
func ShareIDByFile(ctx context.Context, path string, rank, size int) (ID, error) {
	return ID{}, errNoNCCL
}

// NCCL joins the ranks that have the ID, each on a CUDA GPU of its own. Ctx bounds the wait for the others.
func NCCL(ctx context.Context, gpu *driver.Context, id ID, rank, size int, o Options) (Communicator, error) {
	return nil, errNoNCCL
}
