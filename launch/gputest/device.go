package gputest

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	_ "github.com/oxicuda-go/oxicuda/backend/all" // so that OXICUDA_DEVICE may name any device
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Stream returns a new stream on the test device. The context is shared between
// tests, so that each kernel compiles once; do not close it. When the test ends
// the stream is waited for, and a fault fails the test.
func Stream(t testing.TB) *driver.Stream {
	t.Helper()
	return newStream(t, testContext(t))
}

// Capped is like [Stream], with the device's features capped to "portable" or to
// an architecture such as "sm_80". It skips the test if the device cannot stand
// in for that, or if OXICUDA_DEVICE itself has a lower cap.
func Capped(t testing.TB, limit string) *driver.Stream {
	t.Helper()
	device := testContext(t).Device()
	base := withoutCap(device.Name)
	c, err := shared(base + ":" + limit)
	switch {
	case errors.Is(err, driver.ErrUnsupported):
		t.Skipf("%s cannot stand in for %s: %v", device.Name, limit, err)
	case err != nil:
		t.Fatal(err)
	case base != device.Name:
		skipWithout(t, device, c.Device().Features)
	}
	return newStream(t, c)
}

// Open opens a context of the test's own on the test device, for a test that
// closes it, or counts what it compiles. It is closed when the test ends.
func Open(t testing.TB) *driver.Context {
	t.Helper()
	c, err := driver.Open(deviceName())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Require skips the test, naming what is missing, unless s's device has all the features.
func Require(t testing.TB, s *driver.Stream, features ptx.Feature) {
	t.Helper()
	skipWithout(t, s.Context().Device(), features)
}

// Small reports whether tests should keep to small sizes: the device computes on
// the CPU, or OXICUDA_SMALL is set, as it is under a slow checking tool.
func Small(s *driver.Stream) bool {
	small := os.Getenv("OXICUDA_SMALL")
	return s.Context().Device().Software || small != "" && small != "0"
}

// RequireLarge skips the test if [Small] is true.
func RequireLarge(t testing.TB, s *driver.Stream) {
	t.Helper()
	if Small(s) {
		t.Skip("needs a real GPU, without OXICUDA_SMALL")
	}
}

func skipWithout(t testing.TB, device driver.Device, features ptx.Feature) {
	t.Helper()
	if missing := features &^ device.Features; missing != 0 {
		t.Skipf("%s lacks %v", device.Name, missing)
	}
}

func deviceName() string { return cmp.Or(os.Getenv("OXICUDA_DEVICE"), "emu") }

// withoutCap returns the BACKEND[:INDEX] of a device's name.
func withoutCap(name string) string {
	backend, rest, _ := strings.Cut(name, ":")
	index, _, _ := strings.Cut(rest, ":")
	if _, err := strconv.Atoi(index); err != nil {
		return backend
	}
	return backend + ":" + index
}

func testContext(t testing.TB) *driver.Context {
	t.Helper()
	c, err := shared(deviceName())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var contexts = struct {
	sync.Mutex
	byName map[string]*driver.Context
}{byName: make(map[string]*driver.Context)}

// shared returns the tests' context on a device. It replaces one that has
// faulted, so that one bad kernel need not fail every later test.
func shared(name string) (*driver.Context, error) {
	contexts.Lock()
	defer contexts.Unlock()
	if c := contexts.byName[name]; c.Err() == nil {
		return c, nil
	}
	c, err := driver.Open(name)
	if err == nil {
		contexts.byName[name] = c
	}
	return c, err
}

func newStream(t testing.TB, c *driver.Context) *driver.Stream {
	t.Helper()
	s, err := c.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil && !t.Failed() {
			t.Error(err)
		}
	})
	return s
}
