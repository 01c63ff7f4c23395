package peer

import (
	_ "embed"
	"encoding/json"
	"os/exec"
)

//go:embed src/serve.py
var serveScript string

//go:embed src/layers.py
var layersScript string

// StartLayers starts a child that takes one layer after another, on a device such as "cuda:0".
func StartLayers(python, device string) (*Torch, error) {
	return startTorch(exec.Command(python, "-c", serveScript+layersScript, device))
}

// Layer is an operation of a neural network, and what we made of it.
type Layer struct {
	Op, Type        string
	Settings        map[string]int
	Inputs, Outputs []LayerTensor
}

// LayerTensor has no gaps. Its elements, as they are stored, repeat those that are sent.
type LayerTensor struct {
	Shape, Strides []int
	Sent           int
	Bytes          []byte `json:"-"`
}

// LayerError is an output's distance from the float64 result, over that result's root mean square.
type LayerError struct{ Mean, Worst float64 }

// Verdict has the errors of each output.
type Verdict struct {
	Version      string
	Ours, Theirs []LayerError
}

// Judge has the child compute a layer, which is then the one that it times.
func (t *Torch) Judge(l Layer) (v Verdict, err error) {
	var operands [][]byte
	for _, x := range append(l.Inputs[:len(l.Inputs):len(l.Inputs)], l.Outputs...) {
		operands = append(operands, x.Bytes)
	}
	err = t.exchange(&v, l, operands...)
	return v, err
}

// exchange sends a line of JSON and any operands, and decodes the line that answers.
func (t *Torch) exchange(answer, request any, operands ...[]byte) error {
	line, err := json.Marshal(request)
	if err != nil {
		return err
	}
	text, err := t.ask(append([][]byte{line, {'\n'}}, operands...)...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), answer)
}
