package poll

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestUntil(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, Until(ctx, func() (bool, error) { return false, nil }), context.DeadlineExceeded)
	assert.NoError(t, Until(ctx, func() (bool, error) { return true, nil }))
	assert.ErrorIs(t, Until(ctx, func() (bool, error) { return false, io.EOF }), io.EOF)
}

func TestALongWaitAsksRarely(t *testing.T) {
	start, late := time.Now(), 0
	assert.NoError(t, Until(t.Context(), func() (bool, error) {
		waited := time.Since(start)
		if waited > 32*time.Millisecond {
			late++
		}
		return waited > 64*time.Millisecond, nil
	}))
	assert.LessOrEqual(t, late, 33, "each nap by then is a millisecond or more")
}
