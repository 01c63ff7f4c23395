package collective

import (
	"context"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// MPI joins the processes that mpirun or srun started, as one rank each, on any device. Every
// process calls it, and ctx bounds the wait for the others. Each call gives a separate communicator.
//
// Closing the last one finalises MPI, which cannot start again in that process.
func MPI(ctx context.Context, gpu *driver.Context, o Options) (Communicator, error) {
	return nil, wrap("MPI", nd.Unsupported("MPI is not bound yet"))
}
