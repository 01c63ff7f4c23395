package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGenerate(t *testing.T) {
	sh := newShell(t)
	require.NoError(t, os.CopyFS(sh.dir, os.DirFS("../../transformer/testdata")))
	advice := `{"do_sample": true, "temperature": 50, "max_new_tokens": 3, "num_beams": 4}`
	require.NoError(t, os.WriteFile(sh.path("reciter/generation_config.json"), []byte(advice), 0o666))

	stdout, stderr := sh.ok("generate reciter --prompt One --temperature 0")
	assert.Equal(t, "One two three four\n", stdout)
	assert.Regexp(t, `(?s)loading reciter.*warning: .*num_beams.*generated: 3, [\d.]+ tokens per second; ended by: token limit`, stderr)

	sh.fails("generate reciter", "--prompt")
	sh.fails("generate reciter --prompt In -n 0", "at least 1")
	sh.fails("generate reciter --prompt In --dtype f64", "bf16")
	sh.fails("generate nowhere --prompt In", "nowhere", "config.json")
}
