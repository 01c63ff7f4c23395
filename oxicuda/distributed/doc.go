// Package distributed trains one model on many devices, each with a part of every batch.
//
// [Run] joins the processes that mpirun, srun or torchrun has started. Each makes its model
// a [Replica], whose backward pass averages the gradients, so all take the same steps:
//
//	err := distributed.Run(ctx, distributed.Config{}, func(job distributed.Job) error {
//		e := tensor.NewEngine(job.Context().Stream())
//		...
//		r, err := distributed.Replicate(job, nn.State(model), distributed.ReplicaConfig{})
//		...
//		return e.Scope(func() error {
//			opt.ZeroGrad()
//			return cmp.Or(r.Backward(model.Forward(x).CrossEntropy(y)), opt.Step())
//		})
//	})
//
// A replica takes any communicator, so the ranks may also be goroutines of one process.
package distributed
