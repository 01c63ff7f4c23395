package peer

import (
	_ "embed"
	"encoding/json"
	"os/exec"
)

//go:embed src/train.py
var trainScript string

// StartTraining starts a child that trains one model, on a device such as "cuda:0".
func StartTraining(python, device string) (*Torch, error) {
	return startTorch(exec.Command(python, "-c", trainScript, device))
}

// GPT is the sizes of a model like GPT-2.
type GPT struct{ Vocabulary, Length, Width, Heads, Layers int }

// Training is a step of AdamW, and what we made of it.
type Training struct {
	GPT
	Type               string
	Rate               float64
	Weights, Gradients string     // safetensors files; the first also has the batch
	Losses             [2]float64 // before the step and after it
}

// TrainingVerdict has the relative error of each gradient and loss, against float32.
type TrainingVerdict struct {
	Version      string
	Ours, Theirs map[string]float64
}

// JudgeTraining has the child take the same step, which is then what it times.
func (t *Torch) JudgeTraining(step Training) (v TrainingVerdict, err error) {
	request, err := json.Marshal(step)
	if err != nil {
		return v, err
	}
	answer, err := t.ask(request, []byte{'\n'})
	if err != nil {
		return v, err
	}
	return v, json.Unmarshal([]byte(answer), &v)
}
