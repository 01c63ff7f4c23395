package nvhal

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func TestTensorOfReversesDimensions(t *testing.T) {
	p := &ir.Param{Type: ir.BF16, Box: []int{1, 128, 64}}
	s := &hal.Shape{Rank: 3, Dims: [5]int{7, 300, 100}, Strides: [5]int{40000, 104, 1}}
	assert.Equal(t, Tensor{Rank: 3, Dims: [5]int{100, 300, 7}, Box: [5]int{64, 128, 1}, Strides: [4]int{208, 80000}}, TensorOf(p, s))
}

func TestLimitNewerThanTheDriver(t *testing.T) {
	_, err := Target("sm_100", 120, 12040)
	assert.ErrorIs(t, err, hal.ErrUnsupported)
}

const fatbin = "\x50\xED\x55\xBA\x01\x00\x10\x00\x04\x00\x00\x00\x00\x00\x00\x00body"

func TestCheckFatBinary(t *testing.T) {
	assert.NoError(t, CheckBinary([]byte(fatbin)))
	for n := range len(fatbin) {
		assert.ErrorIs(t, CheckBinary([]byte(fatbin[:n])), hal.ErrCompile)
	}
}

func FuzzCheckBinary(f *testing.F) {
	f.Add([]byte(fatbin))
	f.Add(append([]byte("\x7fELF"), make([]byte, 60)...))
	f.Fuzz(func(t *testing.T, image []byte) {
		if CheckBinary(image) == nil {
			assert.True(t, IsBinary(image))
			assert.NoError(t, CheckBinary(append(image, 0)))
		}
	})
}
