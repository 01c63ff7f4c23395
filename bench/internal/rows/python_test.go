package rows

import (
	"os"
	"testing"
)

// pythonWithTorch returns the interpreter that OXICUDA_PYTHON names, or skips the test.
func pythonWithTorch(t *testing.T) string {
	t.Helper()
	python := os.Getenv("OXICUDA_PYTHON")
	if python == "" {
		t.Skip("OXICUDA_PYTHON names no interpreter with PyTorch")
	}
	return python
}
