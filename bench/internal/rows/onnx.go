package rows

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx"
)

var onnxFamily = family{
	prefix: "onnx/",
	rows:   []string{"resnet50/f16/b32", "bert-base/f16/b32s128"},
	parse: func(name string) benchmark {
		if n, ok := parseNetwork(name); ok {
			return n.run
		}
		return nil
	},
	method: "`onnx.Model.RunOn`, of a network with random weights that PyTorch has just exported, beside that network in eager PyTorch, " +
		"replayed as a CUDA graph. The name has the batch and any tokens. PyTorch's ResNet-50 is channels-last after cuDNN's search; ours is given " +
		"channels-first images. BERT is the encoder of Hugging Face's `BertModel` with SDPA, or with `-whole` the embeddings and a padding mask too. " +
		"Our time includes copying the inputs in and the output out. Against PyTorch in float64, our root-mean-square error must be within twice " +
		"its own or eight roundings. With `OXICUDA_BENCH_PROFILE` set, a row also prints our time for each kernel.",
}

// networkRoundings is how many roundings' worth of error a network may gather. Weights that have
// a norm folded in are rounded again, and pooling does not average that out.
const networkRoundings = 8

type network peer.Network

var networkName = regexp.MustCompile(`^(?:resnet50/f16/b([1-9]\d{0,3})|bert-base/f16/b([1-9]\d{0,3})s([1-9]\d{0,2})(-whole)?)$`)

func parseNetwork(name string) (network, bool) {
	match := networkName.FindStringSubmatch(name)
	if match == nil {
		return network{}, false
	}
	n := network{Name: "resnet50", Type: "f16", Whole: match[4] != ""}
	n.Batch, _ = strconv.Atoi(match[1] + match[2])
	if n.Tokens, _ = strconv.Atoi(match[3]); n.Tokens > 0 {
		n.Name = "bert-base"
	}
	return n, true
}

func (n network) run(e *env) (figures, error) {
	ordinal, err := e.ordinal()
	if err != nil {
		return figures{}, err
	}
	torch, err := peer.StartNetwork(e.Python, fmt.Sprint("cuda:", ordinal))
	if err != nil {
		return figures{}, err
	}
	defer torch.Close()
	var f figures
	err = n.checked(e, torch, func(op measure.Op, version string) error {
		times, err := measure.Device(21, op, measure.Op{Stream: torch, Enqueue: torch.Enqueue})
		if err == nil {
			f = figures{ours: times[0], peer: times[1], peerName: "PyTorch", peerDetail: version}
		}
		return err
	})
	return f, err
}

// checked has the peer export the network and judge our output, and then calls use with our side.
func (n network) checked(e *env, torch *peer.Torch, use func(op measure.Op, version string) error) (err error) {
	if n.Folder, err = os.MkdirTemp("", "network"); err != nil {
		return err
	}
	defer os.RemoveAll(n.Folder)
	shapes, err := torch.Export(peer.Network(n))
	if err != nil {
		return err
	}
	file, s := filepath.Join(n.Folder, "model.onnx"), e.gpu.Stream()
	model, err := onnx.Load(e.gpu, file)
	if err != nil {
		return err
	}
	defer model.Close()
	inputs := map[string]onnx.DeviceTensor{}
	for i, info := range model.Inputs() {
		upload := uploadTensor[f16]
		if info.Type == onnx.Int64 {
			upload = uploadTensor[int64]
		}
		if inputs[info.Name], err = upload(s, filepath.Join(n.Folder, info.Name), shapes[i]); err != nil {
			return err
		}
		defer inputs[info.Name].Close()
	}
	if os.Getenv("OXICUDA_BENCH_PROFILE") != "" {
		if err := profileModel(e, file, inputs); err != nil {
			return err
		}
	}
	op, err := runOnce(e.gpu, func() error { return infer(s, model, inputs, nil) })
	if err != nil {
		return err
	}
	// The second run is a replay, as the timed ones are.
	err = infer(s, model, inputs, func(output memory.Buffer[f16]) error {
		host, err := download(s, output)
		return cmp.Or(err, os.WriteFile(filepath.Join(n.Folder, "output"), peer.Bytes(host), 0o666))
	})
	if err != nil {
		return err
	}
	verdict, err := torch.JudgeNetwork()
	if err != nil {
		return err
	}
	e.logf("%s: our errors are %+.3g, and the peer's %+.3g\n", n.Name, verdict.Ours, verdict.Theirs)
	if err := accept(verdict, networkRoundings*f16Element.rounding); err != nil {
		return err
	}
	return use(op, verdict.Version)
}

func uploadTensor[T onnx.Element](s *driver.Stream, file string, shape []int) (onnx.DeviceTensor, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return onnx.DeviceTensor{}, err
	}
	bytes, err := memory.From(s, data)
	if err != nil {
		return onnx.DeviceTensor{}, err
	}
	elements, err := memory.Reinterpret[T](bytes)
	return onnx.Wrap(elements, shape...), err
}

// infer runs a model of one output, and shows that to use unless it is nil.
func infer(s *driver.Stream, model *onnx.Model, inputs map[string]onnx.DeviceTensor, use func(memory.Buffer[f16]) error) error {
	outputs, err := model.RunOn(context.Background(), s, inputs)
	for _, t := range outputs {
		if use != nil {
			var output memory.Buffer[f16]
			if output, err = onnx.Buffer[f16](t); err == nil {
				err = use(output)
			}
		}
		err = cmp.Or(err, t.Close())
	}
	return err
}

// profileModel prints where the time of one run goes.
func profileModel(e *env, file string, inputs map[string]onnx.DeviceTensor) error {
	model, err := onnx.Load(e.gpu, file, onnx.NoReplay())
	if err != nil {
		return err
	}
	defer model.Close()
	if err := infer(e.gpu.Stream(), model, inputs, nil); err != nil {
		return err
	}
	return e.profile(func() error { return infer(e.gpu.Stream(), model, inputs, nil) })
}
