package model

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/random"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/fused"
	"github.com/oxicuda-go/oxicuda/rand"
)

// course is a model with random weights, whose cache holds a long text. It has
// Llama 3.2 1B's shape, or a tiny one where the device is small.
type course struct {
	*Model
	b             *testing.B
	s             *driver.Stream
	cache         *Cache
	tokens, pages []int32
	runs          int
}

func newCourse(b *testing.B, bits int) course {
	s := gputest.Stream(b)
	shape, length, runs := `{"model_type": "llama", "vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16,
		"num_attention_heads": 32, "num_key_value_heads": 8, "tie_word_embeddings": true, "rope_theta": 500000}`, 2048, 20
	if gputest.Small(s) {
		shape, length, runs = sized(64, 64, 1, 1, 64, ""), 128, 1
	}
	parsed, err := config.Parse([]byte(shape))
	require.NoError(b, err)
	m := newModel(parsed)
	m.Type = nd.BFloat16
	require.NoError(b, m.fill(b.Context(), s, m.stacks(embeddingName), bits, func(dst nd.Array, name string) error {
		if dst.Rank() == 1 {
			return each.Fill(s, dst, 1)
		}
		deviation := 1 / math.Sqrt(float64(dst.Shape[1]))
		if name == embeddingName { // so that the layers do not blow up each other's roundings
			deviation = 1
		} else if strings.Contains(name, "down") {
			deviation /= 4
		}
		return random.Normal(s, rand.NewPhilox(uint64(crc32.ChecksumIEEE([]byte(name)))), dst, 0, deviation)
	}))
	b.Cleanup(m.Close)
	c := course{m, b, s, nil, text(1, length, m.Vocabulary), backwards(length/PageSize-1, length/PageSize), runs}
	c.cache, err = m.NewCache(s, length/PageSize)
	require.NoError(b, err)
	b.Cleanup(c.cache.Close)
	took, _ := c.time(fused.Usual, run(c.tokens, c.pages, 0, length, 1))
	fmt.Printf("%d-bit weights: a prompt of %d takes %.0f µs\n", cmp.Or(bits, 16), length, took)
	return c
}

// singles returns a batch of n of the text's tokens, which end so many sixteenths of the way through it.
func (c course) singles(n, sixteenths int) (batch []Sequence) {
	for at := len(c.tokens)*sixteenths/16 - n; len(batch) < n; at++ {
		batch = append(batch, run(c.tokens, c.pages, at, at+1, 1))
	}
	return batch
}

// replay returns the microseconds that a graph of some work takes, by the device's clock.
func (c course) replay(work func(*driver.Stream) error) float64 {
	graph, err := c.s.Context().Capture(work)
	require.NoError(c.b, err)
	defer func() { require.NoError(c.b, graph.Close()) }()
	var marks [2]*driver.Event
	for i, n := range []int{1, c.runs} { // the first warms up, and lets the host get ahead
		marks[i], err = c.s.Context().NewTimedEvent()
		require.NoError(c.b, err)
		defer marks[i].Close()
		for range n {
			require.NoError(c.b, graph.Replay(c.s))
		}
		require.NoError(c.b, c.s.Record(marks[i]))
	}
	require.NoError(c.b, marks[1].Wait(c.b.Context()))
	took, err := marks[1].Since(marks[0])
	require.NoError(c.b, err)
	return took.Seconds() * 1e6 / float64(c.runs)
}

// time returns a step's microseconds, and its logits.
func (c course) time(t fused.Tuning, batch ...Sequence) (float64, []float64) {
	shape, numbers, err := c.cache.Plan(nil, batch)
	require.NoError(c.b, err)
	plan, err1 := memory.From(c.s, numbers)
	logits, err2 := memory.Alloc[float32](c.s, shape.Logits*c.Vocabulary)
	require.NoError(c.b, cmp.Or(err1, err2))
	defer func() { require.NoError(c.b, cmp.Or(plan.Close(), logits.Close())) }()
	c.tuning = t
	took := c.replay(func(s *driver.Stream) error { return c.Forward(s, logits, c.cache, shape, plan, plan) })
	return took, gputest.Float64s(gputest.Read(c.b, c.s, logits.Slice(0, c.Vocabulary)))
}

// judge returns a timer of a batch, which holds each tuning's logits to those of the general kernels,
// and bit for bit to those of any tuning that adds in the same order.
func (c course) judge(batch []Sequence) (general float64, timer func(fused.Tuning) float64) {
	general, want := c.time(fused.Tuning{}, batch...)
	seen := map[[3]int]float64{}
	return general, func(t fused.Tuning) float64 {
		took, got := c.time(t, batch...)
		for i := range got {
			got[i] -= want[i]
		}
		off, order := math.Sqrt(dot(got, got)/dot(want, want)), [3]int{t.Warps, t.AttentionWarps, t.AttentionKeys}
		if seen[order] = cmp.Or(seen[order], off); !(off < 0.05) || off != seen[order] {
			c.b.Errorf("%+v is off by %g, and the first like it by %g", t, off, seen[order])
			return math.Inf(1)
		}
		return took
	}
}

// report prints the time of steps of several sizes, and of each product in a chain of its own kind.
func (c course) report(t fused.Tuning, sizes ...[2]int) {
	for _, size := range sizes {
		batch := c.singles(size[0], size[1])
		general, timer := c.judge(batch)
		fmt.Printf("%2d tokens at %4d: %5.0f µs, and %5.0f unfused\n", size[0], batch[0].Start, timer(t), general)
	}
	var owned nd.Temporaries
	defer owned.Close()
	x, err1 := owned.Keep(nd.Zeros(c.s, c.Type, 1, max(c.Hidden, c.Intermediate)))
	y, err2 := owned.Keep(nd.Zeros(c.s, c.Type, 1, max(c.Vocabulary, 4*c.Intermediate)))
	require.NoError(c.b, cmp.Or(err1, err2))
	for i, name := range []string{"qkv", "output", "gate and up", "down", "head"} {
		var p fused.Product
		took := c.replay(func(s *driver.Stream) (err error) {
			for _, w := range c.layers {
				p = fused.Product{X: x.Slice(1, 0, c.Hidden, 1), Y: y, Matrix: []*fused.Matrix{&w.qkv, &w.output, &w.gateUp, &w.down, &c.head}[i]}
				if name == "down" {
					p.X = x.Slice(1, 0, c.Intermediate, 1)
				}
				if p.Takes(s.Context().Device(), t) {
					err = cmp.Or(err, p.Run(s, t))
				}
			}
			return err
		}) / float64(len(c.layers))
		if p.Takes(c.s.Context().Device(), t) {
			fmt.Printf("%s %.1f µs, %.0f GB/s; ", name, took, float64(p.Weights.Data.Len())/took/1000)
		}
	}
	fmt.Println()
}

// BenchmarkSteps prints the times of the default tuning.
func BenchmarkSteps(b *testing.B) {
	for _, bits := range []int{0, 8, 4} {
		newCourse(b, bits).report(fused.Usual, [2]int{1, 2}, [2]int{8, 2}, [2]int{16, 2})
	}
}

// BenchmarkSweep changes one choice at a time, keeping what speeds up a step of one token.
func BenchmarkSweep(b *testing.B) {
	c, best := newCourse(b, 0), fused.Usual
	_, timer := c.judge(c.singles(1, 2))
	var t fused.Tuning
	knobs := []struct {
		name   string
		fields []*int
		values [][]int
	}{
		{"Ahead", []*int{&t.Ahead}, [][]int{{0}, {1}, {2}, {4}, {6}, {8}}},
		{"Warps, Stages, Busy", []*int{&t.Warps, &t.Stages, &t.Busy}, [][]int{
			{8, 4, 100}, {8, 4, 200}, {8, 2, 100}, {8, 2, 200}, {8, 3, 100}, {8, 5, 100}, {16, 2, 100}, {4, 4, 200}, {4, 8, 100},
		}},
		{"AttentionWarps, AttentionKeys", []*int{&t.AttentionWarps, &t.AttentionKeys}, [][]int{{16, 4}, {16, 2}, {8, 4}, {8, 8}, {32, 2}}},
	}
	for range min(c.runs, 2) {
		for _, knob := range knobs {
			start, least := best, timer(best)
			fmt.Printf("%s: from %.0f µs;", knob.name, least)
			for _, values := range knob.values {
				t = start
				for i, field := range knob.fields {
					*field = values[i]
				}
				took := timer(t)
				if fmt.Printf(" %v %.0f", values, took); took < 0.998*least {
					best, least = t, took
				}
			}
			fmt.Println()
		}
	}
	fmt.Printf("best: %+v\n", best)
	best.Pages = len(c.pages) + leastPages
	c.report(best, [2]int{1, 2}, [2]int{4, 2}, [2]int{8, 2}, [2]int{1, 4}, [2]int{1, 8}, [2]int{8, 8}, [2]int{1, 16})
	fmt.Println("with dnn.Decode:")
	best.Pages = 0
	c.report(best, [2]int{1, 2}, [2]int{1, 8}, [2]int{8, 8}, [2]int{1, 16})
}
