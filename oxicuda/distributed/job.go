package distributed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/gpus"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Transport is a library that connects processes.
type Transport string

// The transports.
const (
	MPI  Transport = "mpi"  // for any device, which ranks may share
	NCCL Transport = "nccl" // for a CUDA GPU to each rank
)

// Config is the settings of [Run]. All ranks give the same Transport.
type Config struct {
	_ struct{}
	// Device is a name that [driver.Open] takes. With "" and "auto", a machine's ranks take
	// its GPUs in turn, unless $OXICUDA_DEVICE names a device.
	Device string
	// Transport, if it is empty, is NCCL. But where the launcher lets MPI start, it is MPI if the
	// ranks do not each have a CUDA GPU, or NCCL is not installed. A job of one needs neither.
	Transport Transport
	// Timeout is the longest wait for another rank. Zero means ten minutes.
	Timeout time.Duration
	// Folder is one that every rank sees, where they find each other if the launcher does not
	// let MPI start. Empty means the working directory.
	Folder string
}

// Job is a process's end of the communicator that joins all of them.
type Job struct {
	_ struct{}
	collective.Communicator
	Transport Transport // which was chosen, if any
}

// Run opens this process's device, joins the other processes, and calls f. Then it closes both.
//
// If f fails or panics, or ctx ends, the communicator is aborted, so that the other ranks fail too.
// After an error, exit with a status other than zero: the launcher then ends any rank that hangs.
func Run(ctx context.Context, config Config, f func(Job) error) (err error) {
	if ctx == nil || f == nil {
		return fail("Run", nd.Invalid("the context or the function is nil"))
	}
	j := joiner{Config: config}
	failure := errPanicked
	defer func() { err = cmp.Or(err, fail("Run", j.leave(failure))) }()
	job, err := j.join(ctx)
	if err != nil {
		failure = fail("Run", err)
		return failure
	}
	defer context.AfterFunc(ctx, func() { job.Abort(context.Cause(ctx)) })()
	if failure = f(job); failure == nil && !errors.Is(job.Err(), driver.ErrClosed) {
		failure = fail("Run", job.Err())
	}
	return failure
}

// joiner is what Run opens.
type joiner struct {
	Config
	place    Place
	launcher launcher
	gpu      *driver.Context
	opened   []collective.Communicator
}

func (j *joiner) join(ctx context.Context) (job Job, err error) {
	if !slices.Contains([]Transport{"", MPI, NCCL}, j.Transport) || j.Timeout < 0 {
		return job, nd.Invalid("the transport is %q and the timeout %v; choose %q, %q or none, and a timeout that is not negative", j.Transport, j.Timeout, MPI, NCCL)
	}
	if j.place, j.launcher, err = locate(); err != nil {
		return job, err
	}
	device := j.Device
	if device == "" || device == "auto" {
		names := gpus.Names(device)
		device = names[j.place.LocalRank%len(names)]
	}
	if j.gpu, err = driver.Open(device); err != nil {
		return job, err
	}
	j.Timeout = cmp.Or(j.Timeout, 10*time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, j.Timeout, fmt.Errorf("%w: not all %d ranks joined within %v", collective.ErrTimeout, j.place.Size, j.Timeout))
	defer cancel()
	switch {
	case j.Transport == "" && j.place.Size == 1:
		j.opened, err = collective.InProcess([]*driver.Context{j.gpu}, j.communicatorConfig())
	case j.Transport == MPI || j.launcher.mpi:
		job.Transport, err = j.throughMPI(ctx)
	default:
		job.Transport, err = NCCL, j.throughFiles(ctx)
	}
	if err == nil {
		job.Communicator = j.opened[len(j.opened)-1]
	}
	return job, err
}

func (j *joiner) communicatorConfig() collective.Config { return collective.Config{Timeout: j.Timeout} }

// throughMPI starts MPI, and then NCCL if that is to be used.
func (j *joiner) throughMPI(ctx context.Context) (Transport, error) {
	c, err := collective.MPI(ctx, j.gpu, j.communicatorConfig())
	if err != nil {
		return "", err
	}
	j.opened = append(j.opened, c)
	if c.Size() != j.place.Size {
		return "", nd.Invalid("the launcher started %d processes, but MPI has joined %d; start them with that MPI's mpirun, or set OXICUDA_LIBMPI to the launcher's library", j.place.Size, c.Size())
	}
	j.place.Rank = c.Rank()
	if j.Transport == MPI {
		return MPI, nil
	}
	var id collective.ID
	if err = j.checkGPUs(peers{c, j.gpu.Stream()}); err == nil {
		id, err = collective.ShareID(c)
	}
	switch {
	case err == nil:
		return NCCL, j.startNCCL(ctx, id)
	case j.Transport == "" && errors.Is(err, driver.ErrUnsupported):
		return MPI, nil
	}
	return "", err
}

// checkGPUs fails on every rank unless each has a CUDA GPU to itself.
func (j *joiner) checkGPUs(p peers) error {
	var mine driver.UUID // which stays zero for any other device
	if j.isCUDA() {
		mine, _ = j.gpu.UUID()
	}
	all, err := p.gather(mine[:])
	taken := map[driver.UUID]bool{{}: true}
	for rank, id := range all {
		if taken[driver.UUID(id)] {
			return nd.Unsupported("NCCL needs a CUDA GPU for each rank, and rank %d has none to itself; choose MPI", rank)
		}
		taken[driver.UUID(id)] = true
	}
	return err
}

func (j *joiner) isCUDA() bool { return j.gpu.Raw(func(driver.Raw) error { return nil }) == nil }

// throughFiles starts NCCL without MPI.
func (j *joiner) throughFiles(ctx context.Context) error {
	if !j.isCUDA() {
		return nd.Unsupported("NCCL needs a CUDA GPU, not %s; for MPI, start the job with mpirun, or with srun --mpi=pmix", j.gpu.Device().Name)
	}
	name := sha256.New() // of this job, among any others in the folder
	for _, variable := range j.launcher.job {
		fmt.Fprintln(name, os.Getenv(variable))
	}
	id, err := collective.ShareIDByFile(ctx, filepath.Join(j.Folder, fmt.Sprintf(".oxicuda-%.8x", name.Sum(nil))), j.place.Rank, j.place.Size)
	if err != nil {
		return err
	}
	return j.startNCCL(ctx, id)
}

func (j *joiner) startNCCL(ctx context.Context, id collective.ID) error {
	c, err := collective.NCCL(ctx, j.gpu, id, j.place.Rank, j.place.Size, j.communicatorConfig())
	if err == nil {
		j.opened = append(j.opened, c)
	}
	return err
}

// leave closes what was opened. After a failure it waits for no other rank.
func (j *joiner) leave(failure error) (err error) {
	for _, c := range slices.Backward(j.opened) {
		if cause := cmp.Or(failure, err); cause != nil {
			c.Abort(cause)
		}
		err = cmp.Or(err, c.Close())
	}
	if j.gpu != nil {
		err = cmp.Or(err, j.gpu.Close())
	}
	return err
}
