// Package collective moves and combines buffers among several devices, in one
// process or in many.
//
// Each device is a rank, and has a [Communicator] from [InProcess], [MPI] or [NCCL].
// Every rank makes the same calls in the same order:
//
//	err := collective.AllReduce(s, c, gradients, gradients, collective.Mean)
//
// # Order
//
// When a call returns, its work has its place on the stream, and is ordered with all
// other work on its buffers. The call may first wait for the other ranks to make
// theirs, and for the stream's earlier work. So give each rank a goroutine, or put the
// calls of several ranks in a [Batch]. To overlap communication with computing, give
// it a goroutine and a stream of its own. A graph cannot record these calls.
//
// # Failure
//
// Bad arguments are [driver.ErrInvalid], and change nothing. Any failure after that
// ends the communicator, and leaves the call's outputs unspecified. No call waits for
// another rank for longer than [Config.Timeout].
package collective
