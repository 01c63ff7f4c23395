// Cluster trains a small network on any number of processes, each with a part of every
// batch. It ends with the same weights however many there are, to within rounding. After
// a failure, run it again: it resumes from its last checkpoint.
//
//	mpirun -n 4 cluster [flags]
//	srun --nodes 2 --ntasks-per-node 8 cluster [flags]
//	torchrun --nproc-per-node 8 --no-python cluster [flags]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"time"

	_ "github.com/oxicuda-go/oxicuda/backend/all"
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/distributed"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
)

type settings struct {
	checkpoint          string
	steps, every, batch int
}

// sample returns a rank's part of a batch of points, and the product of each one's coordinates.
// The ranks have one seed, so they draw the same batch. A real job would read only its part.
func sample(e *tensor.Engine, job distributed.Job, batch int) (points, products *tensor.Tensor) {
	points = tensor.RandN(e, tensor.Float32, job.Size(), batch/job.Size(), 2).At(job.Rank())
	return points, points.Slice(1, 0, 1).Mul(points.Slice(1, 1, 2))
}

// train is what every rank does. Each has the same to say.
func train(job distributed.Job, c settings, say func(format string, args ...any)) error {
	if c.steps < 1 || c.every < 1 || c.batch < 1 || c.batch%job.Size() != 0 {
		return fmt.Errorf("-steps and -every must be positive, and -batch a positive multiple of %d", job.Size())
	}
	e := tensor.NewEngine(job.Context().Stream())
	defer e.Close()
	model := nn.Sequence{nn.NewLinear(e, 2, 16), nn.Activation(dnn.SiLU), nn.NewLinear(e, 16, 1)}
	// A model this small needs small buckets to have more than one.
	replica, err := distributed.Replicate(job, nn.State(model), distributed.ReplicaConfig{BucketBytes: 512})
	if err != nil {
		return err
	}
	defer replica.Close()
	opt, err := optim.SGD(nn.Parameters(model), 0.03, optim.Momentum(0.9))
	if err != nil {
		return err
	}
	state := &optim.Checkpoint{Engine: e, Model: nn.State(model), Optimizers: []*optim.Optimizer{opt}}
	if err := replica.Load(c.checkpoint, state); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	say("ranks: %d, transport: %s, device: %s, steps done: %d", job.Size(), cmp.Or(job.Transport, "none"), job.Context().Device().Model, state.Step)

	for state.Step < c.steps && err == nil {
		state.Step++
		err = e.Scope(func() error {
			points, products := sample(e, job, c.batch)
			loss := model.Forward(points).MSELoss(products, dnn.MeanLoss)
			opt.ZeroGrad()
			if err := cmp.Or(replica.Backward(loss), opt.Step()); err != nil || state.Step%c.every != 0 && state.Step < c.steps {
				return err
			}
			mean, err := replica.Mean(loss)
			if err != nil {
				return err
			}
			say("step %d/%d: loss %.4f", state.Step, c.steps, mean)
			return replica.Save(c.checkpoint, state)
		})
	}
	return err
}

// run trains as the arguments say, and passes on what this rank has to say.
func run(args []string, say func(rank int, line string)) error {
	var c settings
	var config distributed.Config
	flags := flag.NewFlagSet("cluster", flag.ExitOnError)
	flags.StringVar(&config.Device, "device", "auto", "the device to run on; by default the ranks take the GPUs in turn")
	flags.StringVar((*string)(&config.Transport), "transport", "", "mpi or nccl; by default the best there is")
	flags.DurationVar(&config.Timeout, "timeout", time.Minute, "how long to wait for another rank")
	flags.StringVar(&c.checkpoint, "checkpoint", "cluster.safetensors", "the file to save to and resume from")
	flags.IntVar(&c.steps, "steps", 100, "how many steps to train for in all")
	flags.IntVar(&c.every, "every", 20, "how many steps between reports and checkpoints")
	flags.IntVar(&c.batch, "batch", 96, "how many points in a step, among all the ranks")
	if err := flags.Parse(args); err != nil || flags.NArg() != 0 {
		return errors.New("usage: cluster [flags]")
	}
	return distributed.Run(context.Background(), config, func(job distributed.Job) error {
		return train(job, c, func(format string, args ...any) { say(job.Rank(), fmt.Sprintf(format, args...)) })
	})
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:], func(rank int, line string) {
		if rank == 0 {
			fmt.Println(line)
		}
	}); err != nil {
		log.Fatal(err)
	}
}
