package rt

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
)

// rig is a context with two streams on a fake device, which fails the test on
// any race, early free or leak.
type rig struct {
	*Context
	t    *testing.T
	fake *fake.Device
	a, b *Stream
}

func newRig(t *testing.T, setUp ...func(*fake.Device)) *rig {
	r := &rig{t: t, fake: fake.New(t)}
	for _, f := range setUp {
		f(r.fake)
	}
	r.Context = NewContext("fake", r.fake)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	r.a, r.b = r.stream(), r.stream()
	return r
}

func withMemory(bytes int64) func(*fake.Device) {
	return func(d *fake.Device) { d.Hardware.Memory, d.Hardware.MaxBuffer = bytes, bytes }
}

func (r *rig) stream() *Stream {
	s, err := r.NewStream()
	require.NoError(r.t, err)
	return s
}

func (r *rig) alloc(s *Stream, size int) View {
	v, err := s.Alloc(size, 1)
	require.NoError(r.t, err)
	return v
}

func (r *rig) write(s *Stream, v View) { require.NoError(r.t, s.Zero(&v)) }

// read reads v without making the host wait.
func (r *rig) read(s *Stream, v View) {
	to := r.alloc(s, v.size)
	defer to.Close()
	require.NoError(r.t, s.Copy(&to, &v))
}

func (r *rig) awaits() int { return r.fake.Counts().Awaits }

// yield is a hook that lets other goroutines in, in the middle of an operation.
func yield(_, _ string) error {
	runtime.Gosched()
	return nil
}

// failing makes every call of that name return err.
func failing(name string, err error) func(*fake.Device) {
	return func(d *fake.Device) {
		d.Hook = func(call, _ string) error {
			if call == name {
				return err
			}
			return nil
		}
	}
}
