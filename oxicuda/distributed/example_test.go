package distributed_test

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/distributed"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
)

// This fits the slope of y = 2x, with a point from each rank. Started without a launcher, it is a job of one.
func Example() {
	err := distributed.Run(context.Background(), distributed.Config{Device: "auto"}, func(job distributed.Job) error {
		e := tensor.NewEngine(job.Context().Stream())
		defer e.Close()
		model := map[string]*tensor.Tensor{"slope": tensor.Zeros(e, tensor.Float32).RequireGrad()}
		r, err := distributed.Replicate(job, model, distributed.ReplicaConfig{})
		if err != nil {
			return err
		}
		defer r.Close()

		x := tensor.Full(e, tensor.Float32, float64(job.Rank()+1)/float64(job.Size()))
		opt, err := optim.SGD(model, 0.4)
		for step := 0; step < 8 && err == nil; step++ {
			err = e.Scope(func() error {
				opt.ZeroGrad()
				return cmp.Or(r.Backward(x.Mul(model["slope"]).MSELoss(x.MulC(2), dnn.MeanLoss)), opt.Step())
			})
		}
		slope, err2 := model["slope"].Item()
		fmt.Printf("rank %d of %d has %.3f\n", job.Rank(), job.Size(), slope)
		return cmp.Or(err, err2)
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1 has 2.000
}
