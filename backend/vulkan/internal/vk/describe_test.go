package vk

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestOnlyNamedFeaturesAreEnabled(t *testing.T) {
	var all Features
	all.Core.ShaderInt64, all.V12.TimelineSemaphore = 1, 1
	robustBufferAccess := func(f *Features) *Bool { return (*Bool)(unsafe.Pointer(&f.Core)) }
	*robustBufferAccess(&all) = 1

	named := all.named()
	assert.Zero(t, *robustBufferAccess(named))
	assert.True(t, named.Core.ShaderInt64.Is() && named.V12.TimelineSemaphore.Is())
}

func TestChainsHoldOnlyWhatTheDeviceKnows(t *testing.T) {
	for version, want := range map[Version][]string{Version12: {extSubgroupSize}, Version13: nil} {
		d := &Description{Extensions: map[string]bool{extSubgroupSize: true}}
		d.Core.APIVersion = uint32(version)
		var head header
		assert.Equal(t, want, d.chain(&head, d.Features.links()))
		assert.NotZero(t, d.Features.SubgroupSize.sType)
		assert.Zero(t, d.Features.Matrix.sType)
	}
}
