package driver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
)

// watched is a back end that notes whether it was loaded.
type watched struct {
	name     string
	adapters []hal.Adapter
	loaded   bool
}

func (w *watched) Name() string { return w.name }

func (w *watched) Adapters() ([]hal.Adapter, error) {
	w.loaded = true
	return w.adapters, nil
}

func TestTheFirstRealGPUIsChosen(t *testing.T) {
	const gpu, software = false, true
	for _, c := range []struct {
		native, generic []bool
		orEmulator      bool
		want            string // empty if there is none
	}{
		{[]bool{gpu}, []bool{gpu}, true, "native:0"},
		{nil, []bool{software, gpu}, true, "generic:1"},
		{nil, []bool{software}, true, "emulated"},
		{nil, []bool{software}, false, ""},
	} {
		backend := func(name string, kinds ...bool) *watched {
			w := &watched{name: name}
			for _, kind := range kinds {
				d := fake.New(t)
				d.Hardware.Software = kind
				t.Cleanup(func() { d.Hardware.Software = true }) // it stays listed, and is no GPU for other tests
				w.adapters = append(w.adapters, d)
			}
			return w
		}
		generic := backend("generic", c.generic...)
		opened, err := openFirst([]hal.Registration{
			{Backend: backend("native", c.native...), Rank: hal.Native},
			{Backend: generic, Rank: hal.Generic},
			{Backend: backend("emulated", software), Rank: hal.Emulated},
		}, c.orEmulator)
		assert.Equal(t, c.native == nil, generic.loaded, "loading a driver takes time, so it waits until it is needed")
		if c.want == "" {
			assert.ErrorIs(t, err, ErrNoDevice)
			assert.ErrorContains(t, err, "generic:0: it computes on the CPU")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.want, opened.Device().Name)
		assert.NoError(t, opened.Close())
	}
}
