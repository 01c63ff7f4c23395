package peer

import (
	_ "embed"
	"os/exec"
)

//go:embed src/networks.py
var networksScript string

// StartNetwork starts a child that exports one network and then runs it, on a device such as "cuda:0".
func StartNetwork(python, device string) (*Torch, error) {
	return startTorch(exec.Command(python, "-c", serveScript+networksScript, device))
}

// Network is a well-known architecture, with random weights and inputs.
type Network struct {
	Name, Type    string
	Batch, Tokens int
	Whole         bool // BERT has its embeddings, and a mask
	Tiny          bool // it is narrow and shallow, for tests
	Folder        string
}

// Export has the child write model.onnx in the folder, and each input's bytes under its name. It returns their shapes.
func (t *Torch) Export(n Network) (shapes [][]int, err error) {
	err = t.exchange(&shapes, n)
	return shapes, err
}

// JudgeNetwork has the child check our bytes in the folder's file "output". The network is then what it times.
func (t *Torch) JudgeNetwork() (v Verdict, err error) {
	err = t.exchange(&v, struct{}{})
	return v, err
}
