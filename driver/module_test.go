package driver_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const ptxHeader = ".version 7.0\n.target sm_75\n.address_size 64\n"

const emptyPTX = ptxHeader + ".visible .entry empty() {\n\tret;\n}\n"

func takesPTX(c *driver.Context) bool { return c.Device().Features.Has(ptx.FeatureInlinePTX) }

func openForPTX(t *testing.T) *driver.Context {
	t.Helper()
	c := open(t, "")
	if !takesPTX(c) {
		t.Skipf("%s lacks %v", c.Device().Name, ptx.FeatureInlinePTX)
	}
	return c
}

func TestFunctions(t *testing.T) {
	m, err := openForPTX(t).Load([]byte(emptyPTX))
	require.NoError(t, err)
	assert.Equal(t, "empty", must(m.Function("empty")).Name())
	_, err = m.Function("absent")
	assert.ErrorIs(t, err, driver.ErrNotFound)
	assert.ErrorContains(t, err, "absent")
}

func TestBadPTXReturnsTheLog(t *testing.T) {
	c := openForPTX(t)
	_, err := c.Load([]byte(ptxHeader + ".visible .entry bad() {\n\tfrobnicate;\n\tret;\n}\n"))
	assert.ErrorIs(t, err, driver.ErrCompile)
	assert.ErrorContains(t, err, "frobnicate")
	assert.ErrorIs(t, second(c.Load(nil)), driver.ErrInvalid)
	assert.NoError(t, second(c.Load([]byte(emptyPTX))), "the context is none the worse")
}

func TestEveryCallReportsTheFirstFault(t *testing.T) {
	d := fake.New(t)
	x := makeThings(open(t, d.Name()))
	code := 699
	d.Hook = func(_, _ string) error {
		code++
		return &hal.Error{Kind: hal.ErrFault, Code: code, Cause: "illegal address"}
	}
	require.NoError(t, x.s.Call(func() {}))
	errs := []error{x.s.Wait(t.Context())}
	errs = append(errs, x.useAll()...)
	errs = append(errs, x.c.Close())
	assertAllAre(t, errs, driver.ErrFault)
	for _, err := range errs {
		e, _ := errors.AsType[*driver.Error](err)
		assert.Equal(t, 700, e.Code(), e.Op)
	}
}
