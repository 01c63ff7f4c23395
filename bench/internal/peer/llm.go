package peer

import (
	_ "embed"
	"os/exec"
)

//go:embed src/llm.py
var llmScript string

// StartLlama starts a child that makes a language model and then runs it, on a device such as "cuda:0".
func StartLlama(python, device string) (*Torch, error) {
	return startTorch(exec.Command(python, "-c", serveScript+llmScript, device))
}

// Llama is a model with random weights.
type Llama struct {
	Config       map[string]any // as in config.json
	Type, Folder string
}

// SaveLlama has the child write the model's folder.
func (t *Torch) SaveLlama(l Llama) error { return t.exchange(new(any), l) }

// JudgeTokens has the child check a greedy continuation. Our error is how far a token's logit is
// below the greatest, and the child's is that of its logits. The prompt is then what it times.
func (t *Torch) JudgeTokens(prompt, ours []int32) (v Verdict, err error) {
	err = t.exchange(&v, struct{ Prompt, Ours []int32 }{prompt, ours})
	return v, err
}
