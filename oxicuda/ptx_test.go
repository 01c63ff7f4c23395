//go:build ptx || autotune || full

package oxicuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/oxicuda"
)

func TestAMistakeInAKernelNamesItsAuthorsFile(t *testing.T) {
	for _, body := range []any{
		"not a function",
		func(k *oxicuda.Builder) { oxicuda.NewShared[oxicuda.BFloat16](k, -1) },
	} {
		_, err := oxicuda.Define("mistaken", body).Needs()
		assert.ErrorContains(t, err, "ptx_test.go:")
	}
}
