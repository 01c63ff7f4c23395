// Spirals trains a small network to tell three interleaved spirals apart. It saves a
// checkpoint as it goes, and when it is interrupted. Run again, it resumes from there,
// and ends with the weights that it would have had anyway.
//
//	spirals [flags]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io/fs"
	"log"
	"math"
	"os"
	"os/signal"

	_ "github.com/oxicuda-go/oxicuda/backend/all"
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
)

const (
	arms     = 3
	peakRate = 0.05
)

type settings struct {
	checkpoint          string
	steps, every, batch int
}

// sample returns random points on the spirals, and which arm each is on.
func sample(e *tensor.Engine, n int) (points, labels *tensor.Tensor) {
	labels = tensor.RandInt(e, 0, arms, n)
	radius := tensor.Rand(e, tensor.Float32, n).MulC(2).AddC(0.3)
	angle := labels.To(tensor.Float32).MulC(2 * math.Pi / arms).Add(radius.MulC(1.5))
	return tensor.Stack(1, angle.Cos().Mul(radius), angle.Sin().Mul(radius)), labels
}

func run(ctx context.Context, out *log.Logger, s *driver.Stream, c settings) error {
	if c.steps < 1 || c.every < 1 || c.batch < 1 {
		return errors.New("-steps, -every and -batch must be positive")
	}
	e := tensor.NewEngine(s)
	defer e.Close()
	model := nn.Sequence{
		nn.NewLinear(e, 2, 32), nn.Activation(dnn.ReLU),
		nn.NewLinear(e, 32, 32), nn.Activation(dnn.ReLU), nn.NewDropout(0.05),
		nn.NewLinear(e, 32, arms),
	}
	opt, err := optim.AdamW(nn.Parameters(model), peakRate)
	if err != nil {
		return err
	}
	state := optim.Checkpoint{Engine: e, Model: nn.State(model), Optimizers: []*optim.Optimizer{opt}}
	if err := state.Load(c.checkpoint); err == nil {
		out.Printf("resuming from %s after step %d", c.checkpoint, state.Step)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	for state.Step < c.steps && ctx.Err() == nil {
		state.Step++
		if err := e.Scope(func() error {
			points, labels := sample(e, c.batch)
			loss := model.Forward(points).CrossEntropy(labels)
			rate := peakRate * (1 + math.Cos(math.Pi*float64(state.Step-1)/float64(c.steps))) / 2
			opt.ZeroGrad()
			if err := cmp.Or(loss.Backward(), opt.SetLearningRate(rate), opt.Step()); err != nil || state.Step%c.every != 0 {
				return err
			}
			value, err := loss.Item() // the only wait for the device
			out.Printf("step %d/%d: loss %.8g", state.Step, c.steps, value)
			return cmp.Or(err, state.Save(c.checkpoint))
		}); err != nil {
			return err
		}
	}
	if err := state.Save(c.checkpoint); err != nil {
		return err
	}
	if state.Step < c.steps {
		out.Printf("stopped after step %d; run again to resume", state.Step)
		return nil
	}
	right, err := accuracy(e, model)
	if err == nil {
		out.Printf("%.1f%% of new points are right, on %s", 100*right, s.Context().Device().Model)
	}
	return err
}

func accuracy(e *tensor.Engine, model nn.Layer) (right float64, err error) {
	if err := nn.SetTraining(model, false); err != nil {
		return 0, err
	}
	e.NoGrad(func() {
		points, labels := sample(e, 200)
		right, err = model.Forward(points).ArgMax(1).Eq(labels).To(tensor.Float32).Mean().Item()
	})
	return right, err
}

func train(device string, c settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	gpu, err := driver.Open(device)
	if err != nil {
		return err
	}
	return cmp.Or(run(ctx, log.New(os.Stdout, "", 0), gpu.Stream(), c), gpu.Close())
}

func main() {
	log.SetFlags(0)
	var c settings
	device := flag.String("device", "auto", "the device to run on")
	flag.StringVar(&c.checkpoint, "checkpoint", "spirals.safetensors", "the file to save to and resume from")
	flag.IntVar(&c.steps, "steps", 200, "how many steps to train for in all")
	flag.IntVar(&c.every, "every", 20, "how many steps between reports and checkpoints")
	flag.IntVar(&c.batch, "batch", 64, "how many points in a step")
	if flag.Parse(); flag.NArg() != 0 {
		log.Fatal("usage: spirals [flags]")
	}
	if err := train(*device, c); err != nil {
		log.Fatal(err)
	}
}
