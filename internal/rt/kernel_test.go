package rt

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
)

func TestEachVariantCompilesOnce(t *testing.T) {
	r := newRig(t, func(d *fake.Device) { d.Hook = yield })
	kernels := []*ir.Kernel{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	var wg sync.WaitGroup
	for i := range 120 {
		wg.Go(func() {
			k, v := r.Kernel(kernels[i%3]), ir.Variant{Wide: i&1 != 0, Unaligned: i&2 != 0}
			assert.NoError(t, k.Compile(v))
			assert.Equal(t, k.Name, k.Compiled(v).Name())
		})
	}
	wg.Wait()
	assert.Equal(t, 3*4, r.fake.Counts().Compiles)
}

func TestOnlyRefusalsAreRemembered(t *testing.T) {
	for kind, wantCalls := range map[error]int{hal.ErrCompile: 1, hal.ErrLimit: 2} {
		calls := 0
		r := newRig(t, func(d *fake.Device) {
			d.Hook = func(_, _ string) error {
				calls++
				return &hal.Error{Kind: kind}
			}
		})
		k := r.Kernel(&ir.Kernel{})
		for range 2 {
			assert.ErrorIs(t, k.Compile(ir.Variant{}), kind)
		}
		assert.Equal(t, wantCalls, calls)
	}
}

func TestCacheMakesRoomForCode(t *testing.T) {
	r := newRig(t, func(d *fake.Device) {
		d.Hook = func(call, _ string) error {
			if call == "Compile" && d.Counts().Bytes > 0 {
				return hal.ErrOutOfMemory
			}
			return nil
		}
	})
	v, k := r.alloc(r.a, 100), r.Kernel(&ir.Kernel{})
	assert.ErrorIs(t, k.Compile(ir.Variant{}), hal.ErrOutOfMemory)
	v.Close()
	assert.NoError(t, k.Compile(ir.Variant{}))
}

func TestLog(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer file.Close()
	defer func(old *os.File) { os.Stderr = old }(os.Stderr)
	os.Stderr = file
	for _, setting := range []string{"", "0", "1"} {
		t.Setenv("OXICUDA_LOG", setting)
		k := newRig(t).Kernel(&ir.Kernel{Name: "two\nlines"})
		for range 2 {
			require.NoError(t, k.Compile(ir.Variant{Wide: true}))
		}
	}
	text, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Regexp(t, `^oxicuda: compiled "two\\nlines" \(wide\) for fake in \S+s\n$`, string(text))
}
