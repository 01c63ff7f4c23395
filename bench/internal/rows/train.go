package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	nt "github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

var trainFamily = family{
	prefix: "train/",
	rows:   []string{"gpt2-small/bf16/b8s1024"},
	parse: func(name string) benchmark {
		if t, ok := parseTraining(name); ok {
			return t.run
		}
		return nil
	},
	method: "One step of GPT-2 on random tokens: the forward and backward passes and AdamW, through package `tensor`, beside eager PyTorch with SDPA and " +
		"fused AdamW. Neither side is in a graph. Both have float32 weights, autocast to `bf16`, no dropout, and the vocabulary padded to 50,304. " +
		"The name has the batch and the tokens. Against PyTorch in float32, the root-mean-square error of each gradient, and of the loss before " +
		"and after a step, must be within twice its own or one rounding. With `OXICUDA_BENCH_PROFILE` set, a row also prints our time for each kernel.",
}

var (
	trainingName = regexp.MustCompile(`^gpt2-(small|tiny)/(bf16|f32)/b([1-9]\d{0,2})s([1-9]\d{0,3})$`)
	gptSizes     = map[string]peer.GPT{
		"small": {Vocabulary: 50304, Width: 768, Heads: 12, Layers: 12},
		"tiny":  {Vocabulary: 48, Width: 32, Heads: 2, Layers: 2},
	}
)

type training struct {
	peer.Training
	batch int
}

func parseTraining(name string) (t training, ok bool) {
	match := trainingName.FindStringSubmatch(name)
	if match == nil {
		return t, false
	}
	t.GPT, t.Type, t.Rate = gptSizes[match[1]], match[2], 1e-4
	t.batch, _ = strconv.Atoi(match[3])
	t.Length, _ = strconv.Atoi(match[4])
	return t, true
}

func (t training) run(e *env) (figures, error) {
	ordinal, err := e.ordinal()
	if err != nil {
		return figures{}, err
	}
	return t.beside(e, fmt.Sprint("cuda:", ordinal))
}

// beside measures the row with PyTorch on that device.
func (t training) beside(e *env, device string) (figures, error) {
	folder, err := os.MkdirTemp("", "oxicuda-train")
	if err != nil {
		return figures{}, err
	}
	defer os.RemoveAll(folder)
	torch, err := peer.StartTraining(e.Python, device) // it loads while our side is prepared
	if err != nil {
		return figures{}, err
	}
	defer torch.Close()
	engine := nt.NewEngine(e.gpu.Stream())
	defer engine.Close()
	step, err := t.ours(engine, folder)
	if err != nil {
		return figures{}, err
	}
	op, err := runOnce(e.gpu, step)
	if err == nil && os.Getenv("OXICUDA_BENCH_PROFILE") != "" {
		err = profileStep(e, step)
	}
	if err != nil {
		return figures{}, err
	}
	verdict, err := torch.JudgeTraining(t.Training)
	if err != nil {
		return figures{}, err
	}
	times, err := measure.Within(e.pace().final, 5, op, measure.Op{Stream: torch, Enqueue: torch.Enqueue})
	if err != nil {
		return figures{}, err
	}
	e.logf("train: our losses are %.5f, and our worst error %.3g beside the peer's %.3g; a step takes %.0f us beside %.0f\n",
		t.Losses, slices.Max(slices.Collect(maps.Values(verdict.Ours))), slices.Max(slices.Collect(maps.Values(verdict.Theirs))), times[0], times[1])
	return figures{ours: times[0], peer: times[1], peerName: "PyTorch", peerDetail: verdict.Version}, acceptTraining(verdict, layerElements[t.Type].rounding)
}

// ours takes two steps, and leaves in t and in the folder what the peer needs to check them.
func (t *training) ours(e *nt.Engine, folder string) (step func() error, err error) {
	model, err := newGPT(e, t.GPT)
	if err != nil {
		return nil, err
	}
	opt, err := optim.AdamW(nn.Parameters(model), t.Rate)
	if err != nil {
		return nil, err
	}
	ids, targets := nt.RandInt(e, 0, t.Vocabulary, t.batch, t.Length), nt.RandInt(e, 0, t.Vocabulary, t.batch, t.Length)
	precision := map[string]nt.Type{"bf16": nt.BFloat16, "f32": nt.Float32}[t.Type]
	take := func(report *float64) error {
		return e.Scope(func() (err error) {
			var loss *nt.Tensor
			opt.ZeroGrad()
			e.Autocast(precision, func() { loss = e.Tidy(func() *nt.Tensor { return model.loss(ids, targets) }) })
			if err = cmp.Or(loss.Backward(), opt.Step()); err == nil && report != nil {
				*report, err = loss.Item()
			}
			return err
		})
	}

	t.Weights, t.Gradients = filepath.Join(folder, "weights"), filepath.Join(folder, "gradients")
	start, gradients := nn.State(model), nn.Parameters(model)
	start["ids"], start["targets"] = ids, targets
	if err := cmp.Or(safetensors.Save(t.Weights, start, nil), take(&t.Losses[0])); err != nil {
		return nil, err
	}
	for name, p := range gradients {
		gradients[name] = p.Grad()
	}
	return func() error { return take(nil) }, cmp.Or(safetensors.Save(t.Gradients, gradients, nil), take(&t.Losses[1]))
}

// profileStep logs how long the host takes to enqueue a step, and then the device's time in each kernel.
func profileStep(e *env, step func() error) error {
	if err := e.gpu.Stream().Wait(context.Background()); err != nil {
		return err
	}
	began := time.Now()
	if err := step(); err != nil {
		return err
	}
	e.logf("train: the host enqueues a step in %v\n", time.Since(began))
	return e.profile(step)
}

// acceptTraining holds our errors to the peer's, which must not be large either.
func acceptTraining(v peer.TrainingVerdict, rounding float64) error {
	var wrong []error
	for _, name := range slices.Sorted(maps.Keys(v.Theirs)) {
		ours, ok := v.Ours[name]
		if theirs := v.Theirs[name]; !ok || ours > max(2*theirs, rounding, 0x1p-16) || theirs > 0.125 {
			wrong = append(wrong, fmt.Errorf("%s has an error of %.3g, and the peer's %.3g", name, ours, theirs))
		}
	}
	return errors.Join(wrong...)
}
