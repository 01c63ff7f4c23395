package rows

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer"
)

var llmFamily = family{
	prefix: "llm/",
	rows:   []string{"llama-1b/bf16/decode-b1", "llama-1b/bf16/prefill-2048"},
	parse: func(name string) benchmark {
		if g, ok := parseGeneration(name); ok {
			return g.run
		}
		return nil
	},
	method: "Greedy `transformer.Model.Complete`, by the host's clock, on Llama 3.2 1B's shape with random weights and no sharing of prefixes. " +
		"`decode-bN` is one step of N requests: what 256 more tokens add to prompts of 128, over 256. Its peer is a bound, not a program. " +
		"`prefill-N` is a whole request for one token after a prompt of N, beside the device's time for Hugging Face's layers with SDPA, " +
		"replayed as a CUDA graph, with no cache and only the last logits. By the model in float32, each of our tokens must be " +
		"within twice PyTorch's own worst error of the greatest logit.",
}

// llama is a model's shape, and the lengths of its decoding rows.
type llama struct {
	vocabulary, hidden, intermediate, layers, heads, kvHeads int
	deviation                                                float64 // of its weights
	prompt, steps                                            int
}

var (
	generationName = regexp.MustCompile(`^llama-(1b|tiny)/(bf16|f16|f32)/(?:decode-b([1-9]\d{0,2})|prefill-([1-9]\d{0,4}))$`)
	llamas         = map[string]llama{"1b": {128256, 2048, 8192, 16, 32, 8, 0.02, 128, 256}, "tiny": {96, 64, 128, 2, 2, 1, 0.2, 10, 4}}
)

func (l llama) config() map[string]any {
	return map[string]any{
		"vocab_size": l.vocabulary, "hidden_size": l.hidden, "intermediate_size": l.intermediate, "num_hidden_layers": l.layers,
		"num_attention_heads": l.heads, "num_key_value_heads": l.kvHeads, "initializer_range": l.deviation,
		"tie_word_embeddings": true, "rms_norm_eps": 1e-5, "max_position_embeddings": 131072,
		"rope_parameters": map[string]any{
			"rope_type": "llama3", "rope_theta": 500000, "factor": 32, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 8192,
		},
	}
}

// generation is a row. That of a prompt has no steps.
type generation struct {
	llama
	typ   string
	batch int
}

func parseGeneration(name string) (g generation, ok bool) {
	match := generationName.FindStringSubmatch(name)
	if match == nil {
		return g, false
	}
	g = generation{llamas[match[1]], match[2], 1}
	if n, _ := strconv.Atoi(match[3] + match[4]); match[3] != "" {
		g.batch = n
	} else {
		g.prompt, g.steps = n, 0
	}
	return g, true
}

func (g generation) run(e *env) (figures, error) {
	ordinal, err := e.ordinal()
	if err != nil {
		return figures{}, err
	}
	torch, err := peer.StartLlama(e.Python, fmt.Sprint("cuda:", ordinal))
	if err != nil {
		return figures{}, err
	}
	defer torch.Close()
	r, err := g.check(e, torch)
	if err != nil {
		return figures{}, err
	}
	defer r.Close()
	if g.steps > 0 {
		return r.decode(5)
	}
	times, err := measure.Interleave(2, 21, r.timed(1), func() (measure.Micros, error) {
		err := cmp.Or(torch.Start(), torch.Enqueue())
		took, failure := torch.Elapsed()
		return measure.Per(took, 1), cmp.Or(err, failure)
	})
	if err != nil {
		return figures{}, err
	}
	return figures{ours: times[0], peer: times[1], peerName: "PyTorch", peerDetail: r.version}, nil
}

// requests is a loaded model, and a prompt for each of a batch.
type requests struct {
	*transformer.Model
	prompts [][]int32
	steps   int
	bytes   int64  // of the weights
	version string // of the peer that passed it
}

// check has the peer make the model, and judge what we continue the first prompt with.
func (g generation) check(e *env, torch *peer.Torch) (r requests, err error) {
	folder, err := os.MkdirTemp("", "oxicuda-llm")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(folder)
	if err := torch.SaveLlama(peer.Llama{Config: g.config(), Type: g.typ, Folder: folder}); err != nil {
		return r, err
	}
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now()
	r.prompts, r.steps = make([][]int32, g.batch), g.steps
	for i := range g.batch * g.prompt {
		r.prompts[i%g.batch] = append(r.prompts[i%g.batch], random.Int32N(int32(g.vocabulary)))
	}
	const spare = 64 // tokens, for the last page of each text
	r.Model, err = transformer.Load(context.Background(), e.gpu, folder, transformer.NoPrefixSharing(), transformer.MaxBatch(max(g.batch, 64)),
		transformer.CacheTokens(g.batch*(g.prompt+g.steps+spare)), transformer.Progress(func(_, total int64) { r.bytes = total }))
	if err != nil {
		return r, err
	}
	e.logf("llm: %d bytes of weights load in %v\n", r.bytes, time.Since(began))
	var v peer.Verdict
	ours, err := r.complete(max(g.steps+1, 4))
	if err == nil {
		v, err = torch.JudgeTokens(r.prompts[0], ours)
	}
	if err == nil {
		e.logf("llm: our tokens fall short by %+.3g, and the peer's errors are %+.3g\n", v.Ours[0], v.Theirs[0])
		r.version, err = v.Version, acceptTokens(v.Ours[0], v.Theirs[0])
	}
	if err != nil {
		return r, errors.Join(err, r.Close())
	}
	return r, nil
}

// acceptTokens allows a choice that the peer's own errors could have led to, unless those are large.
func acceptTokens(ours, theirs peer.LayerError) error {
	if !(ours.Worst <= max(2*theirs.Worst, 1e-4) && theirs.Mean <= 0.125) {
		return fmt.Errorf("our tokens are below the likeliest by %+.3g, and the peer's errors are %+.3g", ours, theirs)
	}
	return nil
}

// complete runs all the requests at once, for n tokens, and returns the first one's.
func (r requests) complete(n int) ([]int32, error) {
	var running sync.WaitGroup
	texts, errs := make([]transformer.Completion, len(r.prompts)), make([]error, len(r.prompts))
	for i, prompt := range r.prompts {
		running.Go(func() {
			texts[i], errs[i] = r.Complete(context.Background(), transformer.Request{IDs: prompt, MaxTokens: n, IgnoreEnd: true})
			if errs[i] == nil && len(texts[i].IDs) != n {
				errs[i] = fmt.Errorf("a request for %d tokens gave %d", n, len(texts[i].IDs))
			}
		})
	}
	running.Wait()
	return texts[0].IDs, cmp.Or(errs...)
}

func (r requests) timed(n int) measure.Batch {
	return func() (measure.Micros, error) {
		began := time.Now()
		_, err := r.complete(n)
		return measure.Per(time.Since(began), 1), err
	}
}

func (r requests) decode(rounds int) (figures, error) {
	const bytesPerMicro = 3e6
	times, err := measure.Interleave(1, rounds, r.timed(1+r.steps), r.timed(1))
	if err != nil {
		return figures{}, err
	}
	return figures{
		ours: (times[0] - times[1]) / measure.Micros(r.steps), peer: measure.Micros(r.bytes) / bytesPerMicro,
		peerName: "reading the weights once at 3.0 TB/s", peerDetail: fmt.Sprintf("%d bytes", r.bytes),
	}, nil
}
