package peer

import (
	"fmt"
	"path/filepath"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Constants of library_types.h, cublas_api.h and cublasLt.h.
const (
	typeFloat32  = 0
	typeFloat16  = 2
	typeBFloat16 = 14
	compute32F   = 68
	opN          = 0
	opT          = 1
	gemmDefault  = -1

	descTransA       = 3
	descTransB       = 4
	prefMaxWorkspace = 1
)

// heuristic is cublasLtMatmulHeuristicResult_t.
type heuristic struct {
	algo  [8]uint64
	_     uint64 // workspaceSize
	state int32
	_     float32 // wavesCount
	_     [4]int32
}

const (
	workspaceSize = 128 << 20 // four times what NVIDIA recommends for Hopper
	heuristics    = 16        // how many of cuBLASLt's suggestions are tried
)

// BLAS is cuBLAS and cuBLASLt, on the peer's stream.
type BLAS struct {
	Version string

	gpu              *GPU
	blas, lt         library
	handle, ltHandle uintptr
	workspace        Address
}

// OpenBLAS loads cuBLAS from one of the folders.
func OpenBLAS(g *GPU, folders []string) (*BLAS, error) {
	path, err := find(folders, "libcublas")
	if err != nil {
		return nil, err
	}
	b := &BLAS{gpu: g}
	// Loaded first, so that cuBLAS takes the one beside it.
	if b.lt, err = openLibrary(filepath.Join(filepath.Dir(path), "libcublasLt.so"+filepath.Ext(path))); err != nil {
		return nil, err
	}
	if b.blas, err = openLibrary(path); err != nil {
		return nil, err
	}
	if b.workspace, err = g.Alloc(workspaceSize); err != nil {
		return nil, err
	}
	var version [3]int32
	s := script{gpu: g}
	for i := range version {
		s.call(b.blas, "cublasGetProperty", c.Int(i), c.Ptr(&version[i]))
	}
	s.call(b.lt, "cublasLtCreate", c.Ptr(&b.ltHandle))
	s.call(b.blas, "cublasCreate_v2", c.Ptr(&b.handle))
	s.call(b.blas, "cublasSetStream_v2", c.Int(b.handle), c.Int(g.stream)) // resets the workspace
	s.call(b.blas, "cublasSetWorkspace_v2", c.Int(b.handle), c.Int(b.workspace), c.Int(workspaceSize))
	b.Version = fmt.Sprintf("%d.%d.%d", version[0], version[1], version[2])
	return b, s.err
}

// Gemm is C = A·B over packed, row-major 16-bit matrices, summed in float32.
type Gemm struct {
	M, N, K int
	TransB  bool // B is stored [N,K]
	Float16 bool // or else bfloat16
	A, B, C Address
}

// operand is a column-major matrix as it is stored, packed, and whether it is
// then transposed.
type operand struct {
	at         Address
	rows, cols int
	op         int32
}

// columnMajor restates the product as Cᵀ = Bᵀ·Aᵀ: read by columns, a row-major
// matrix is its own transpose.
func (p Gemm) columnMajor() (left, right, out operand) {
	left = operand{p.B, p.N, p.K, opN}
	if p.TransB {
		left = operand{p.B, p.K, p.N, opT}
	}
	return left, operand{p.A, p.K, p.M, opN}, operand{p.C, p.N, p.M, opN}
}

// Candidate is one way for the peer to do an operation.
type Candidate struct {
	Name    string
	Enqueue func() error
}

// Candidates returns cublasGemmEx, and cuBLASLt's best suggestions.
func (b *BLAS) Candidates(p Gemm) ([]Candidate, error) {
	left, right, out := p.columnMajor()
	one, zero := float32(1), float32(0)
	element := c.Int(typeBFloat16)
	if p.Float16 {
		element = c.Int(typeFloat16)
	}
	candidates := []Candidate{{"cublasGemmEx", func() error {
		return b.gpu.call(b.blas, "cublasGemmEx", c.Int(b.handle), c.Int(left.op), c.Int(right.op),
			c.Int(out.rows), c.Int(out.cols), c.Int(p.K), c.Ptr(&one),
			c.Int(left.at), element, c.Int(left.rows),
			c.Int(right.at), element, c.Int(right.rows), c.Ptr(&zero),
			c.Int(out.at), element, c.Int(out.rows), c.Int(compute32F), c.Int(gemmDefault))
	}}}

	s := script{gpu: b.gpu}
	layout := func(m operand) c.Arg {
		var handle uintptr
		s.call(b.lt, "cublasLtMatrixLayoutCreate", c.Ptr(&handle), element, c.Int(m.rows), c.Int(m.cols), c.Int(m.rows))
		return c.Int(handle)
	}
	leftLayout, rightLayout, outLayout := layout(left), layout(right), layout(out)
	var (
		desc, preference uintptr
		results          [heuristics]heuristic
		count            int32
	)
	s.call(b.lt, "cublasLtMatmulDescCreate", c.Ptr(&desc), c.Int(compute32F), c.Int(typeFloat32))
	s.call(b.lt, "cublasLtMatmulDescSetAttribute", c.Int(desc), c.Int(descTransA), c.Ptr(&left.op), c.Int(4))
	s.call(b.lt, "cublasLtMatmulDescSetAttribute", c.Int(desc), c.Int(descTransB), c.Ptr(&right.op), c.Int(4))
	s.call(b.lt, "cublasLtMatmulPreferenceCreate", c.Ptr(&preference))
	s.call(b.lt, "cublasLtMatmulPreferenceSetAttribute", c.Int(preference), c.Int(prefMaxWorkspace), c.Ptr(new(uint64(workspaceSize))), c.Int(8))
	s.call(b.lt, "cublasLtMatmulAlgoGetHeuristic", c.Int(b.ltHandle), c.Int(desc), leftLayout, rightLayout, outLayout, outLayout,
		c.Int(preference), c.Int(heuristics), c.Ptr(&results), c.Ptr(&count))
	for i := range count {
		if results[i].state != 0 {
			continue
		}
		candidates = append(candidates, Candidate{fmt.Sprintf("cublasLtMatmul, suggestion %d of %d", i+1, count), func() error {
			return b.gpu.call(b.lt, "cublasLtMatmul", c.Int(b.ltHandle), c.Int(desc), c.Ptr(&one),
				c.Int(left.at), leftLayout, c.Int(right.at), rightLayout, c.Ptr(&zero),
				c.Int(out.at), outLayout, c.Int(out.at), outLayout,
				c.Ptr(&results[i].algo), c.Int(b.workspace), c.Int(workspaceSize), c.Int(b.gpu.stream))
		}})
	}
	return candidates, s.err
}
