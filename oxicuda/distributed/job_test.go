package distributed_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/distributed"
)

func setenv(t *testing.T, assignments string) {
	for assignment := range strings.FieldsSeq(assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		t.Setenv(name, value)
	}
}

func TestLocate(t *testing.T) {
	const (
		sbatch   = " SLURM_PROCID=0 SLURM_NTASKS=16 SLURM_LOCALID=0"
		srun     = " SLURM_PROCID=9 SLURM_NTASKS=32 SLURM_STEP_NUM_TASKS=16 SLURM_LOCALID=1"
		openMPI  = " OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=1 PMIX_RANK=5"
		hydra    = " PMI_RANK=3 PMI_SIZE=4 MPI_LOCALRANKID=2"
		torchrun = " RANK=6 WORLD_SIZE=12 LOCAL_RANK=2"
	)
	for environment, want := range map[string][3]int{
		"":                               {0, 1, 0},
		sbatch:                           {0, 1, 0},
		srun:                             {9, 16, 1},
		srun + " WORLD_SIZE=16":          {9, 16, 1},
		srun + " PMIX_RANK=9":            {9, 16, 1},
		srun + " PMI_RANK=9 PMI_SIZE=16": {9, 16, 1},
		srun + openMPI:                   {5, 8, 1},
		srun + hydra:                     {3, 4, 2},
		srun + openMPI + torchrun:        {6, 12, 2},
	} {
		t.Run("", func(t *testing.T) {
			setenv(t, environment)
			p, err := distributed.Locate()
			require.NoError(t, err)
			assert.Equal(t, want, [3]int{p.Rank, p.Size, p.LocalRank}, environment)
		})
	}
	for environment, want := range map[string]string{
		"WORLD_SIZE=2 RANK=0":        "$LOCAL_RANK",
		torchrun + " RANK=12":        `$RANK is "12", and must be a number from 0 to 11`,
		torchrun + " LOCAL_RANK=-1":  "$LOCAL_RANK is",
		torchrun + " WORLD_SIZE=two": "$WORLD_SIZE is",
	} {
		t.Run("", func(t *testing.T) {
			setenv(t, environment)
			_, err := distributed.Locate()
			assert.ErrorIs(t, err, driver.ErrInvalid)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestRunAbortsAndCloses(t *testing.T) {
	config, broken := distributed.Config{Device: "emu"}, errors.New("broken")
	var job distributed.Job
	assert.Same(t, broken, distributed.Run(t.Context(), config, func(j distributed.Job) error {
		job = j
		return broken
	}))
	assert.ErrorIs(t, job.Err(), broken)
	assert.ErrorIs(t, job.Context().Err(), driver.ErrClosed)

	assert.Panics(t, func() {
		_ = distributed.Run(t.Context(), config, func(j distributed.Job) error {
			job = j
			panic(broken)
		})
	})
	assert.ErrorIs(t, job.Err(), collective.ErrAborted)

	ctx, cancel := context.WithCancel(t.Context())
	assert.ErrorIs(t, distributed.Run(ctx, config, func(j distributed.Job) error {
		cancel()
		assert.Eventually(t, func() bool { return j.Err() != nil }, time.Minute, time.Millisecond)
		return nil
	}), context.Canceled)
}

func TestRunRefuses(t *testing.T) {
	run := func(config distributed.Config) error {
		config.Device = "emu"
		return distributed.Run(t.Context(), config, func(distributed.Job) error { return errors.New("it ran") })
	}
	assert.ErrorIs(t, run(distributed.Config{Transport: "gloo"}), driver.ErrInvalid)
	assert.ErrorIs(t, run(distributed.Config{Timeout: -1}), driver.ErrInvalid)
	assert.ErrorIs(t, distributed.Run(t.Context(), distributed.Config{}, nil), driver.ErrInvalid)
	setenv(t, "RANK=1 WORLD_SIZE=2 LOCAL_RANK=1")
	err := run(distributed.Config{})
	assert.ErrorIs(t, err, driver.ErrUnsupported)
	assert.ErrorContains(t, err, "start the job with mpirun")
}
