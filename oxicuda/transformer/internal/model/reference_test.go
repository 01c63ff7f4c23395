package model

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
)

func draw(seed uint32, i int) int {
	x := seed + uint32(i)*0x9E3779B9
	for range 2 {
		x = (x ^ x>>16) * 0x45D9F3B
	}
	return int(x ^ x>>16)
}

// tensor is weights that every float type holds exactly. So do 8-bit codes, or 4-bit ones if that is asked for.
func tensor(name string, shape []int, fourBits bool) []float64 {
	seed, rows, cols := crc32.ChecksumIEEE([]byte(name)), shape[0], 1
	if len(shape) == 2 {
		cols = shape[1]
	}
	values, unit := make([]float64, rows*cols), math.Ldexp(1, -6-bits.Len(uint(cols))/2)
	if strings.Contains(name, "q_proj") { // with sharper attention, float16's own roundings reach the tolerance
		unit /= 2
	}
	for i := range values {
		switch code := float64(draw(seed, i)%255 - 127); {
		case strings.Contains(name, "norm"):
			values[i] = 1 + math.Floor(code/4)/64
		case len(shape) == 1:
			values[i] = code / 256
		case fourBits: // a group's first codes are the least and the greatest
			group, code := draw(seed+1, i/min(cols, 128)), draw(seed, i)%16
			if place := i % min(cols, 128); place < 2 {
				code = 15 * place
			}
			values[i] = float64((code-6-group%4)*(8<<(group/4%2))) * unit
		case i%cols == 0:
			code = 127
			fallthrough
		default:
			values[i] = code * float64(1+draw(seed+1, i/cols)%2) * unit
		}
	}
	return values
}

// reference is a decoder in float64.
type reference struct {
	config.Config
	tensors map[string][]float64
}

func dot(x, y []float64) (sum float64) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

func (r reference) linear(module string, x []float64) (y []float64) {
	for row := range slices.Chunk(r.tensors[module+".weight"], len(x)) {
		y = append(y, dot(row, x))
	}
	add(y, r.tensors[module+".bias"])
	return y
}

func add(y, x []float64) {
	for i := range x {
		y[i] += x[i]
	}
}

func (r reference) normalised(module string, x []float64) (y []float64) {
	rms := math.Sqrt(dot(x, x)/float64(len(x)) + r.Epsilon)
	for i, weight := range r.tensors[module+".weight"] {
		y = append(y, x[i]/rms*weight)
	}
	return y
}

func (r reference) turned(prefix string, x []float64, position int) (heads [][]float64) {
	for head := range slices.Chunk(r.linear(prefix+"_proj", x), r.HeadSize) {
		if r.HeadNorms {
			head = r.normalised(prefix+"_norm", head)
		}
		for i, frequency := range r.Frequencies {
			sin, cos := math.Sincos(float64(position) * float64(frequency))
			z := complex(head[i], head[i+r.HeadSize/2]) * complex(cos*r.RotaryScale, sin*r.RotaryScale)
			head[i], head[i+r.HeadSize/2] = real(z), imag(z)
		}
		heads = append(heads, head)
	}
	return heads
}

// logits returns a row for each token.
func (r reference) logits(tokens []int32) (rows [][]float64) {
	keys, values := make([][][][]float64, len(r.Windows)), make([][][]float64, len(r.Windows))
	for position, token := range tokens {
		x := slices.Clone(r.tensors["model.embed_tokens.weight"][int(token)*r.Hidden:][:r.Hidden])
		for l, window := range r.Windows {
			at := fmt.Sprintf("model.layers.%d.", l)
			h, attended := r.normalised(at+"input_layernorm", x), make([]float64, r.Heads*r.HeadSize)
			keys[l], values[l] = append(keys[l], r.turned(at+"self_attn.k", h, position)), append(values[l], r.linear(at+"self_attn.v_proj", h))
			for head, query := range r.turned(at+"self_attn.q", h, position) {
				shared, total, out := head/(r.Heads/r.KVHeads), 0.0, attended[head*r.HeadSize:][:r.HeadSize]
				for seen := position; seen >= 0 && (window == 0 || position-seen < window); seen-- {
					weight := math.Exp(dot(query, keys[l][seen][shared]) / math.Sqrt(float64(r.HeadSize)))
					total += weight
					for i := range out {
						out[i] += weight * values[l][seen][shared*r.HeadSize+i]
					}
				}
				for i := range out {
					out[i] /= total
				}
			}
			add(x, r.linear(at+"self_attn.o_proj", attended))
			h = r.normalised(at+"post_attention_layernorm", x)
			up := r.linear(at+"mlp.up_proj", h)
			for i, gate := range r.linear(at+"mlp.gate_proj", h) {
				up[i] *= gate / (1 + math.Exp(-gate))
			}
			add(x, r.linear(at+"mlp.down_proj", up))
		}
		head := "lm_head"
		if r.Tied {
			head = "model.embed_tokens"
		}
		rows = append(rows, r.linear(head, r.normalised("model.norm", x)))
	}
	return rows
}
