package distributed_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/distributed"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
)

type model = map[string]*tensor.Tensor

// rank is one goroutine of a job.
type rank struct {
	collective.Communicator
	e *tensor.Engine
}

// job runs f on each of n ranks, and returns their errors. They share a context, and so its kernels.
func job(t *testing.T, n int, timeout time.Duration, f func(rank) error) []error {
	all, err := collective.InProcess(slices.Repeat([]*driver.Context{gputest.Stream(t).Context()}, n), collective.Config{Timeout: timeout})
	require.NoError(t, err)
	errs := make([]error, n)
	var ranks sync.WaitGroup
	for i, c := range all {
		e := tensor.NewEngine(gputest.Stream(t))
		defer e.Close()
		defer c.Close()
		ranks.Go(func() { errs[i] = f(rank{c, e}) })
	}
	ranks.Wait()
	return errs
}

// train is job for ranks that replicate a model, with a bucket for each parameter, and succeed.
func train(t *testing.T, n int, build func(rank) model, f func(rank, model, *distributed.Replica) error) {
	t.Helper()
	require.NoError(t, errors.Join(job(t, n, time.Minute, replicated(build, f))...))
}

func replicated(build func(rank) model, f func(rank, model, *distributed.Replica) error) func(rank) error {
	return func(k rank) error {
		m := build(k)
		r, err := distributed.Replicate(k, m, distributed.ReplicaConfig{BucketBytes: 1})
		if err != nil {
			return err
		}
		defer r.Close()
		return f(k, m, r)
	}
}

// scalars has a parameter of each name, which starts at 1 on rank 0 alone.
func scalars(names ...string) func(rank) model {
	return func(k rank) model {
		m := model{}
		for _, name := range names {
			m[name] = tensor.Full(k.e, tensor.Float32, float64(1+k.Rank())).RequireGrad()
		}
		return m
	}
}

func values(t *testing.T, x *tensor.Tensor) []float64 {
	if x == nil {
		return nil
	}
	v, err := tensor.ToHost[float64](x)
	assert.NoError(t, err)
	return v
}

func TestRanksTrainToTheWeightsOfOneProcess(t *testing.T) {
	const rows, width, steps, rate = 12, 3, 3, 0.02
	x := gputest.Random[float32](1, rows*width)
	start := func(rank int) (w, b []float32) {
		return gputest.Random[float32](uint64(2+rank), width*width), gputest.Random[float32](uint64(20+rank), width)
	}
	// The loss is the mean over the rows of the sum of (x·w + b)².
	w0, b0 := start(0)
	w, b := gputest.Float64s(w0), gputest.Float64s(b0)
	for range steps {
		nextW, nextB := slices.Clone(w), slices.Clone(b)
		for row := range slices.Chunk(gputest.Float64s(x), width) {
			for j, y := range b {
				for i, v := range row {
					y += v * w[j*width+i]
				}
				for i, v := range row {
					nextW[j*width+i] -= rate * 2 * y * v / rows
				}
				nextB[j] -= rate * 2 * y / rows
			}
		}
		w, b = nextW, nextB
	}

	for _, c := range []struct{ ranks, bucketBytes, passes int }{{1, 0, 1}, {2, 0, 2}, {3, 1, 1}, {3, 300, 2}} {
		got := make([][]float64, c.ranks)
		require.NoError(t, errors.Join(job(t, c.ranks, time.Minute, func(k rank) error {
			w, b := start(k.Rank())
			m := model{"w": tensor.From(k.e, w, width, width).T().RequireGrad(), "b": tensor.From(k.e, b).RequireGrad()}
			if k.Rank() == 1 { // another layout
				m["w"] = m["w"].Detach().Contiguous().RequireGrad()
			}
			opt, err := optim.SGD(m, rate)
			m["tied"] = m["w"]
			r, err2 := distributed.Replicate(k, m, distributed.ReplicaConfig{BucketBytes: c.bucketBytes << k.Rank()})
			if err != nil || err2 != nil {
				return cmp.Or(err, err2)
			}
			defer r.Close()
			parts := tensor.From(k.e, x, c.ranks, c.passes, -1, width).At(k.Rank())
			for step := 0; step < steps && err == nil; step++ {
				err = k.e.Scope(func() (err error) {
					opt.ZeroGrad()
					for pass := range c.passes {
						y := parts.At(pass).MatMul(m["tied"]).Add(m["b"])
						if loss := y.Mul(y).Sum().MulC(float64(c.ranks) / rows); pass < c.passes-1 {
							err = loss.Backward()
						} else {
							err = r.Backward(loss)
						}
					}
					return cmp.Or(err, opt.Step())
				})
			}
			got[k.Rank()] = append(values(t, m["w"].T()), values(t, m["b"])...)
			return err
		})...))
		assert.InDeltaSlice(t, slices.Concat(w, b), got[0], 1e-5, "%+v", c)
		for _, other := range got[1:] {
			assert.Equal(t, got[0], other, "%+v", c)
		}
	}
}

func TestUnusedParametersAndDifferentOrders(t *testing.T) {
	names := []string{"a", "b", "c", "never"}
	// Each step has the parameters that each rank uses, in order.
	steps := [][2]string{{"ab", "cba"}, {"c", "a"}, {"", "bc"}, {"abc", "abc"}, {"", ""}}
	train(t, 2, scalars(names...), func(k rank, m model, r *distributed.Replica) error {
		for i, step := range steps {
			var loss *tensor.Tensor
			for _, name := range step[k.Rank()] {
				if term := m[string(name)].MulC(float64(2 + 4*k.Rank())); loss == nil {
					loss = term
				} else {
					loss = loss.Add(term)
				}
			}
			if i == 3 { // which takes it out of its bucket
				assert.NoError(t, m["a"].SetGrad(nil))
			}
			if err := r.Backward(loss); err != nil {
				return err
			}
			for _, name := range names {
				var want []float64
				for rank, used := range step {
					if strings.Contains(used, name) {
						want = []float64{append(want, 0)[0] + float64(1+2*rank)}
					}
				}
				assert.Equal(t, want, values(t, m[name].Grad()), "%s in step %d on rank %d", name, i, k.Rank())
				m[name].ZeroGrad()
			}
		}
		return nil
	})
}

// pausing returns x, and calls f when a backward pass gets there.
func pausing(x *tensor.Tensor, f func() error) *tensor.Tensor {
	return tensor.Operation{
		Forward: func(in []*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor, error) { return in[0], nil, nil },
		Backward: func(dy *tensor.Tensor, _ []*tensor.Tensor, _ []bool) ([]*tensor.Tensor, error) {
			return []*tensor.Tensor{dy}, f()
		},
	}.Apply(x)
}

func TestBucketsGoDuringTheBackwardPass(t *testing.T) {
	train(t, 2, scalars("a unused", "early", "late"), func(k rank, m model, r *distributed.Replica) error {
		forward := func(f func() error) *tensor.Tensor {
			m["late"].ZeroGrad()
			return pausing(m["early"], f).Add(m["late"].MulC(float64(2 + 2*k.Rank())))
		}
		return cmp.Or(r.Backward(forward(func() error { return nil })), r.Backward(forward(func() error {
			assert.Eventually(t, func() bool { return values(t, m["late"].Grad())[0] == 3 }, time.Minute, time.Millisecond)
			return nil
		})))
	})
}

func TestTypesConstantsAndMeans(t *testing.T) {
	train(t, 2, func(k rank) model {
		m := scalars("float")(k)
		m["half"] = tensor.Full(k.e, tensor.BFloat16, float64(1+k.Rank()), 3).RequireGrad()
		m["empty"] = tensor.Zeros(k.e, tensor.Float32, 0, 2).RequireGrad()
		m["count"] = tensor.From(k.e, []int32{int32(7 + k.Rank())})
		return m
	}, func(k rank, m model, r *distributed.Replica) error {
		assert.Equal(t, []float64{7}, values(t, m["count"]))
		loss := m["half"].To(tensor.Float32).Sum().Add(m["float"]).MulC(float64(1 + k.Rank()))
		assert.NoError(t, r.Backward(loss))
		assert.Equal(t, []float64{1.5, 1.5, 1.5}, values(t, m["half"].Grad()))
		assert.Equal(t, []float64{1.5}, values(t, m["float"].Grad()))
		mean, err := r.Mean(loss)
		assert.Equal(t, 6.0, mean)
		assert.NoError(t, cmp.Or(tensor.CopyFrom(m["count"], []int32{int32(3 + k.Rank())}), r.Broadcast()))
		assert.Equal(t, []float64{3}, values(t, m["count"]))
		return err
	})
}

func TestARankThatFailsOrHangsFailsTheOthers(t *testing.T) {
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		timeout time.Duration
		second  func(rank, model, *distributed.Replica) error
		want    error
	}{
		"in its backward pass": {time.Minute, func(_ rank, m model, r *distributed.Replica) error {
			return r.Backward(pausing(m["a"], func() error { return broken }).Add(m["b"]))
		}, broken},
		"in its forward pass": {time.Minute, func(k rank, _ model, r *distributed.Replica) error { return r.Backward(k.e.Fail(broken)) }, broken},
		"by a panic": {time.Minute, func(_ rank, m model, r *distributed.Replica) error {
			assert.Panics(t, func() { _ = r.Backward(pausing(m["a"], func() error { panic(broken) })) })
			return nil
		}, collective.ErrAborted},
		"by thawing a constant": {time.Minute, func(_ rank, m model, r *distributed.Replica) error {
			return r.Backward(m["constant"].RequireGrad())
		}, driver.ErrInvalid},
		"by hanging": {time.Second, func(rank, model, *distributed.Replica) error { return nil }, collective.ErrTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			errs := job(t, 2, c.timeout, replicated(func(k rank) model {
				m := scalars("a", "b", "constant")(k)
				m["constant"].Freeze()
				return m
			}, func(k rank, m model, r *distributed.Replica) error {
				if err := r.Backward(m["a"].Add(m["b"])); err != nil {
					return err
				} else if k.Rank() == 1 {
					return c.second(k, m, r)
				}
				err := k.e.Scope(func() error {
					_ = r.Backward(m["a"].Add(m["b"]))
					k.e.NoGrad(func() { _ = m["a"].Fill(0) }) // as an optimiser would
					return nil
				})
				assert.Equal(t, []float64{1}, values(t, m["a"]))
				assert.Error(t, r.Save(filepath.Join(t.TempDir(), "never"), &optim.Checkpoint{Engine: k.e, Model: m}))
				return err
			}))
			assert.ErrorIs(t, errs[0], c.want)
		})
	}
}

func TestEveryRankHearsOfABadModel(t *testing.T) {
	for want, spoil := range map[string]func(*tensor.Engine, model){
		"it has a, a float32[2] parameter, where rank 0 has a, a float32[] parameter": func(e *tensor.Engine, m model) {
			m["a"] = tensor.Zeros(e, tensor.Float32, 2).RequireGrad()
		},
		"it has no more tensors":     func(_ *tensor.Engine, m model) { delete(m, "b") },
		"it has b, a float32[],":     func(_ *tensor.Engine, m model) { m["b"].Freeze() },
		"it has b, tied to a":        func(_ *tensor.Engine, m model) { m["b"] = m["a"] },
		"the model has no tensor":    func(_ *tensor.Engine, m model) { clear(m) },
		"b: tensor: a tensor is nil": func(_ *tensor.Engine, m model) { m["b"] = nil },
		"b is of another engine":     func(e *tensor.Engine, m model) { m["b"] = m["b"].On(e.Fork(nil)) },
	} {
		for _, err := range job(t, 3, time.Minute, replicated(func(k rank) model {
			m := scalars("a", "b")(k)
			if k.Rank() == 2 {
				spoil(k.e, m)
			}
			return m
		}, func(rank, model, *distributed.Replica) error { return nil })) {
			assert.ErrorContains(t, err, "on rank 2: ")
			assert.ErrorContains(t, err, want)
			assert.True(t, errors.Is(err, collective.ErrMismatch) || errors.Is(err, driver.ErrInvalid), err)
		}
	}
	r, err := distributed.Replicate(nil, nil, distributed.ReplicaConfig{})
	assert.ErrorIs(t, err, driver.ErrInvalid)
	assert.ErrorIs(t, r.Backward(nil), driver.ErrInvalid)
	assert.NoError(t, r.Close())
}

func TestCheckpointsResumeToTheSameBits(t *testing.T) {
	dir := t.TempDir()
	// session trains on random numbers that differ between the ranks, of which only the first sees the file.
	session := func(ranks int, name string, until int) (file []byte, states []string) {
		states = make([]string, ranks)
		train(t, ranks, scalars("w"), func(k rank, m model, r *distributed.Replica) error {
			k.e.Seed(uint64(100 + k.Rank()))
			opt, err := optim.SGD(m, 0.1, optim.Momentum(0.9))
			c, path := &optim.Checkpoint{Engine: k.e, Model: m, Optimizers: []*optim.Optimizer{opt}}, filepath.Join(dir, strings.Repeat("elsewhere/", k.Rank()), name)
			if err := r.Load(path, c); errors.Is(err, fs.ErrNotExist) {
				k.e.Seed(uint64(k.Rank()))
				c.Notes = map[string]string{"epoch": "1"}
			} else if err != nil {
				return err
			}
			for ; c.Step < until && err == nil; c.Step++ {
				opt.ZeroGrad()
				err = cmp.Or(r.Backward(m["w"].Mul(tensor.Rand(k.e, tensor.Float32))), opt.Step())
			}
			states[k.Rank()] = fmt.Sprint(c.Step, c.Notes, values(t, m["w"]), k.e.Generator().Offset(), " seed ", k.e.Generator().Seed())
			return cmp.Or(err, r.Save(path, c))
		})
		file, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return file, states
	}
	want, wantStates := session(2, "whole", 4)
	session(2, "parts", 2)
	got, gotStates := session(2, "parts", 4)
	assert.Equal(t, want, got)
	assert.Equal(t, wantStates, gotStates)
	assert.Contains(t, gotStates[1], "4 map[epoch:1]")

	_, grown := session(3, "parts", 4)
	assert.Equal(t, append(wantStates, strings.Replace(wantStates[0], "seed 0", "seed 102", 1)), grown)
	_, shrunk := session(1, "parts", 4)
	assert.Equal(t, wantStates[:1], shrunk)
}

func TestEveryRankHearsOfABadCheckpoint(t *testing.T) {
	path := filepath.Join(t.TempDir(), "checkpoint")
	train(t, 2, scalars("w"), func(k rank, m model, r *distributed.Replica) error {
		c := &optim.Checkpoint{Engine: k.e, Model: m, Step: k.Rank()}
		assert.ErrorIs(t, r.Save(path, c), collective.ErrMismatch)
		assert.NoFileExists(t, path)
		c.Step = 5
		assert.ErrorIs(t, r.Save(filepath.Join(path, "in no folder"), c), fs.ErrNotExist)
		assert.ErrorIs(t, r.Save(path, nil), driver.ErrInvalid)
		if k.Rank() == 0 { // one process has gone on from a job's checkpoint
			k.e.Generator().SetOffset(64)
			c.Notes = map[string]string{"distributed/generators": strings.Repeat("00", 32)}
			assert.NoError(t, c.Save(path))
		}
		c.Step = 0
		assert.ErrorIs(t, r.Load(path, &optim.Checkpoint{Engine: k.e, Model: []model{m, nil}[k.Rank()]}), collective.ErrMismatch)
		assert.NoError(t, r.Load(path, c))
		assert.Equal(t, 5, c.Step)
		assert.Equal(t, uint64(64), k.e.Generator().Offset())
		assert.NoError(t, r.Close())
		assert.ErrorIs(t, r.Load(path, c), driver.ErrClosed)
		return k.Err()
	})
}
