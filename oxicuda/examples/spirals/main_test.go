package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

// screen keeps the lines that are printed, and interrupts after one that starts so.
type screen struct {
	lines     []string
	stopAt    string
	interrupt func()
}

func (s *screen) Write(line []byte) (int, error) {
	if s.lines = append(s.lines, string(line)); strings.HasPrefix(string(line), s.stopAt) {
		s.interrupt()
	}
	return len(line), nil
}

func TestLearnsAndResumesToTheSameBits(t *testing.T) {
	s, dir := gputest.Stream(t), t.TempDir()
	session := func(name, stopAt string) (lines []string, checkpoint []byte) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		out, path := &screen{stopAt: stopAt, interrupt: cancel}, filepath.Join(dir, name)
		require.NoError(t, run(ctx, log.New(out, "", 0), s, settings{checkpoint: path, steps: 24, every: 8, batch: 32}))
		checkpoint, err := os.ReadFile(path)
		require.NoError(t, err)
		return out.lines, checkpoint
	}
	whole, want := session("whole", "never")
	require.Len(t, whole, 4)
	var right float64
	_, err := fmt.Sscanf(whole[3], "%f%%", &right)
	require.NoError(t, err)
	assert.Greater(t, right, 80.0, whole)

	first, _ := session("parts", "step 8/")
	assert.Equal(t, []string{whole[0], "stopped after step 8; run again to resume\n"}, first)
	rest, got := session("parts", "never")
	assert.Contains(t, rest[0], "after step 8")
	assert.Equal(t, whole[1:], rest[1:])
	assert.Equal(t, want, got)
}
