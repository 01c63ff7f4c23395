package peer

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The operands are multiplied here as BLAS defines the routine.
func TestColumnMajorIsTheSameProduct(t *testing.T) {
	memory := map[Address][]int{
		1: {1, 2, 3, 4, 5, 6},                      // 2×3
		2: {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, // 3×4
		3: {1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12}, // its transpose
	}
	at := func(m operand, i, j int) int {
		if m.op == opT {
			i, j = j, i
		}
		return memory[m.at][i+j*m.rows]
	}
	for _, p := range []Gemm{{M: 2, N: 4, K: 3, A: 1, B: 2}, {M: 2, N: 4, K: 3, A: 1, B: 3, TransB: true}} {
		left, right, out := p.columnMajor()
		got := make([]int, out.rows*out.cols)
		for i := range got {
			for k := range p.K {
				got[i] += at(left, i%out.rows, k) * at(right, k, i/out.rows)
			}
		}
		assert.Equal(t, []int{38, 44, 50, 56, 83, 98, 113, 128}, got, "%+v", p)
	}
}

func TestFindTakesTheNewestAndThenTheFirst(t *testing.T) {
	folders := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	_, err := find(folders, "libcublas")
	assert.ErrorContains(t, err, folders[2])

	for i, name := range []string{"libcublas.so.12", "libcublas.so.13", "libcublas.so.13"} {
		require.NoError(t, os.WriteFile(filepath.Join(folders[i], name), nil, 0o600))
	}
	path, err := find(folders, "libcublas")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(folders[1], "libcublas.so.13"), path)
}
