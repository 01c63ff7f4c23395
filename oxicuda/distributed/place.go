package distributed

import (
	"fmt"
	"os"
	"strconv"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Place is where a process stands in its job.
type Place struct {
	_          struct{}
	Rank, Size int // its number, from zero, and how many processes there are
	LocalRank  int // its number among those on its machine
}

// launcher is the variables by which a program tells its processes their places.
type launcher struct {
	rank, size, local string
	mpi               bool     // it lets MPI start
	job               []string // if not, those that tell this job from others
}

// launchers has the innermost first: srun may start mpirun's daemons, and either may start torchrun.
var launchers = []launcher{
	{"RANK", "WORLD_SIZE", "LOCAL_RANK", false, []string{"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"}},
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", true, nil},
	{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", true, nil}, // Hydra, of MPICH and its relatives
	{"PMI_RANK", "PMI_SIZE", "SLURM_LOCALID", true, nil},
	{"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", true, nil},
	// SLURM_NTASKS would not do: a batch script has it too, and is only one process.
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", false, []string{"SLURM_JOB_ID", "SLURM_STEP_ID"}},
}

// Locate reads the process's place from the variables that torchrun, Open MPI's or MPICH's
// mpirun, or Slurm's srun has set. Without any, it is rank 0 of 1.
func Locate() (Place, error) {
	p, _, err := locate()
	return p, fail("Locate", err)
}

func locate() (Place, launcher, error) {
	set := func(name string) bool { return os.Getenv(name) != "" }
	for _, l := range launchers {
		if set(l.rank) && set(l.size) && set(l.local) {
			p, err := l.read()
			return p, l, err
		}
	}
	// Processes that each took themselves for the whole job would overwrite each other's files.
	for _, l := range launchers {
		if set(l.size) && os.Getenv(l.size) != "1" {
			return Place{}, l, nd.Invalid("$%s is set, but not both $%s and $%s; set all three, or none", l.size, l.rank, l.local)
		}
	}
	return Place{Size: 1}, launcher{}, nil
}

func (l launcher) read() (p Place, err error) {
	number := func(name string, least, most int) int {
		n, bad := strconv.Atoi(os.Getenv(name))
		if err == nil && (bad != nil || n < least || n > most) {
			err = nd.Invalid("$%s is %q, and must be a number from %d to %d", name, os.Getenv(name), least, most)
		}
		return n
	}
	p.Size = number(l.size, 1, 1<<30)
	p.Rank, p.LocalRank = number(l.rank, 0, p.Size-1), number(l.local, 0, p.Size-1)
	if err != nil {
		return Place{}, err
	}
	return p, nil
}

// fail names the operation in any error.
func fail(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("distributed.%s: %w", operation, err)
}
