package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/browsertest"
)

// A browser has a WGSL compiler of its own, which is stricter than wgpu-native's.
func TestKernelsInBrowser(t *testing.T) {
	sample := []string{
		"TestControlFlow", "TestCoordinates", "TestDivisors", "TestScalarArguments", "TestPack", "TestSoftwareFloat16",
		"TestSharedMemory", "TestAtomics", "TestSubgroups", "TestVotes", "TestRandomFloats",
	}
	output := browsertest.RunTests(t, "github.com/oxicuda-go/oxicuda/launch/kerneltest", "-test.run=^("+strings.Join(sample, "|")+")$")
	for _, name := range sample {
		assert.Contains(t, output, "--- PASS: "+name+" ")
	}
}
