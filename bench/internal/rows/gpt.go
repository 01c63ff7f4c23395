package rows

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/dnn"
	nt "github.com/oxicuda-go/oxicuda/oxicuda/tensor" // this package has a tensor of its own
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/nn"
)

// gpt is GPT-2 without dropout. The peer's script has the same fields.
type gpt struct {
	Tokens, Places *nn.Embedding
	Blocks         nn.Sequence
	Norm           *nn.LayerNorm
}

type gptBlock struct {
	Norm1, Norm2 *nn.LayerNorm
	Attention    *nn.Attention
	Up, Down     *nn.Linear
}

func newGPT(e *nt.Engine, size peer.GPT) (m *gpt, err error) {
	w := size.Width
	m = &gpt{Tokens: nn.NewEmbedding(e, size.Vocabulary, w), Places: nn.NewEmbedding(e, size.Length, w), Norm: nn.NewLayerNorm(e, w)}
	for range size.Layers {
		b := &gptBlock{nn.NewLayerNorm(e, w), nn.NewLayerNorm(e, w), nn.NewAttention(e, w, size.Heads), nn.NewLinear(e, w, 4*w), nn.NewLinear(e, 4*w, w)}
		b.Attention.Causal, m.Blocks = true, append(m.Blocks, b)
	}
	e.NoGrad(func() { err = cmp.Or(m.Tokens.Weight.Scale(0.02), m.Places.Weight.Scale(0.02)) })
	return m, err
}

func (b *gptBlock) Forward(x *nt.Tensor) *nt.Tensor {
	x = x.Add(b.Attention.Forward(b.Norm1.Forward(x)))
	hidden := b.Up.Forward(b.Norm2.Forward(x)).Activate(dnn.GELUTanh)
	return hidden.LinearWith(b.Down.Weight, b.Down.Bias, nt.LinearConfig{Residual: x})
}

func (m *gpt) loss(ids, targets *nt.Tensor) *nt.Tensor {
	x := m.Norm.Forward(m.Blocks.Forward(m.Tokens.Forward(ids).Add(m.Places.Weight)))
	return x.Flatten(0, 1).Linear(m.Tokens.Weight, nil).CrossEntropy(targets.Reshape(-1))
}
