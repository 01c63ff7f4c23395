package store

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var gpu = Device{Model: "NVIDIA H100 80GB HBM3", Driver: "580.159", Arch: "sm_90a", Features: 7}

func choice(op string, key, config int) Choice {
	return Choice{op, 1, []byte(strconv.Itoa(key)), []byte(strconv.Itoa(config))}
}

// restart forgets what a new process would not know.
func restart() { stores.Clear() }

// emptyStore moves the store to a new folder, and returns gpu's file in it.
func emptyStore(t *testing.T) string {
	t.Helper()
	t.Setenv(dirVariable, t.TempDir())
	restart()
	path, err := gpu.path()
	require.NoError(t, err)
	return path
}

func encoded(t testing.TB, d Device, choices ...Choice) string {
	t.Helper()
	data, err := encode(d, choices)
	require.NoError(t, err)
	return string(data)
}

func TestChoicesOutliveTheProcess(t *testing.T) {
	emptyStore(t)
	for _, c := range []Choice{choice("a", 1, 10), choice("b", 1, 20), choice("a", 1, 30)} {
		require.NoError(t, For(gpu).Add(t.Context(), c))
	}
	want := []Choice{choice("b", 1, 20), choice("a", 1, 30)}
	assert.Equal(t, want, *For(gpu).Choices())
	restart()
	assert.Equal(t, want, *For(gpu).Choices())

	for _, other := range []Device{
		{"../NVIDIA/H200", gpu.Driver, gpu.Arch, gpu.Features},
		{gpu.Model, "590.1", gpu.Arch, gpu.Features},
		{gpu.Model, gpu.Driver, "sm_80", gpu.Features},
		{gpu.Model, gpu.Driver, gpu.Arch, 3},
	} {
		assert.Empty(t, *For(other).Choices(), other)
		require.NoError(t, For(other).Add(t.Context(), choice("a", 1, 40)))
	}
	restart()
	assert.Equal(t, want, *For(gpu).Choices(), "after other devices saved theirs")
}

func TestTheFileIsReadOnce(t *testing.T) {
	path := emptyStore(t)
	require.Empty(t, *For(gpu).Choices())
	require.NoError(t, os.WriteFile(path, []byte(encoded(t, gpu, choice("a", 1, 2))), 0o666))
	assert.Empty(t, *For(gpu).Choices())
}

func TestAnUnusableFileIsAMiss(t *testing.T) {
	good := encoded(t, gpu, choice("old", 1, 2))
	for name, c := range map[string]struct {
		content string
		foreign bool
	}{
		"empty":         {"", false},
		"cut short":     {good[:len(good)-5], false},
		"zeros":         {strings.Repeat("\x00", 4096), false},
		"deep":          {strings.Repeat("[", 100_000), false},
		"another GPU's": {encoded(t, Device{Model: "other"}, choice("old", 1, 2)), false},
		"newer":         {strings.Replace(good, `"format":1`, `"format":2`, 1), true},
		"newer layout":  {`{"choices":{"a":1},"device":"x","format":2}`, true},
		"too large":     {good + strings.Repeat(" ", maxSize), true},
	} {
		t.Run(name, func(t *testing.T) {
			path := emptyStore(t)
			require.NoError(t, os.WriteFile(path, []byte(c.content), 0o666))
			assert.Empty(t, *For(gpu).Choices())

			added := choice("new", 3, 4)
			err := For(gpu).Add(t.Context(), added)
			assert.Equal(t, []Choice{added}, *For(gpu).Choices())
			want := encoded(t, gpu, added)
			if c.foreign {
				assert.ErrorIs(t, err, ErrForeign)
				assert.ErrorContains(t, err, path)
				want = c.content
			} else {
				assert.NoError(t, err)
			}
			got, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, want, string(got))
		})
	}
}

func TestAReformattedFileStillReads(t *testing.T) {
	c := Choice{"a", 1, []byte(`{"N":1}`), []byte(`{"Tile":2}`)}
	text := "\ufeff" + strings.NewReplacer("\n", "\r\n", `":`, `": `).Replace(encoded(t, gpu, c))
	choices, err := decode([]byte(text), gpu)
	require.NoError(t, err)
	assert.Equal(t, []Choice{c}, choices)
}

func TestAChoiceThatCannotBeSavedStillHolds(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, path string){
		"no home": func(t *testing.T, _ string) {
			for _, name := range []string{dirVariable, "HOME", "XDG_CACHE_HOME", "LocalAppData"} {
				t.Setenv(name, "")
			}
		},
		"a file for a folder": func(t *testing.T, path string) {
			require.NoError(t, os.WriteFile(path, nil, 0o666))
			t.Setenv(dirVariable, filepath.Join(path, "tuning"))
		},
		"a folder for the file": func(t *testing.T, path string) { require.NoError(t, os.Mkdir(path, 0o777)) },
		"a read-only folder": func(t *testing.T, path string) {
			require.NoError(t, os.Chmod(filepath.Dir(path), 0o555))
			if os.WriteFile(path, nil, 0o666) == nil {
				t.Skip("permissions do not bind this user")
			}
		},
		"a stuck writer": func(t *testing.T, path string) {
			lock := flock.New(path + ".lock")
			require.NoError(t, lock.Lock())
			t.Cleanup(func() { assert.NoError(t, lock.Close()) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			spoil(t, emptyStore(t))
			assert.Empty(t, *For(gpu).Choices())
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			assert.ErrorContains(t, For(gpu).Add(ctx, choice("a", 1, 2)), "cannot save")
			assert.Len(t, *For(gpu).Choices(), 1)
		})
	}
}

func TestTheOldestChoicesMakeRoom(t *testing.T) {
	var choices []Choice
	for i := range 2000 {
		choices = append(choices, choice(strings.Repeat("x", 1000), i, i))
	}
	kept, err := decode([]byte(encoded(t, gpu, choices...)), gpu)
	require.NoError(t, err)
	assert.InDelta(t, 1000, len(kept), 20)
	assert.Equal(t, choices[len(choices)-len(kept):], kept)

	_, err = encode(gpu, []Choice{choice(strings.Repeat("x", maxSize), 1, 1)})
	assert.ErrorContains(t, err, "limit")
}

const (
	writerVariable = "OXICUDA_TEST_WRITER"
	writesEach     = 5
)

// TestMain turns the test binary into a writer when a test runs it as one.
func TestMain(m *testing.M) {
	name := os.Getenv(writerVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	for i := range writesEach {
		if err := For(gpu).Add(context.Background(), choice(name, i, i)); err != nil {
			panic(err)
		}
	}
	if name == "victim" {
		// Stop where a kill does most harm: under the lock, with half a file written.
		path, _ := gpu.path()
		lock := flock.New(path + ".lock")
		if lock.Lock() != nil || os.WriteFile(path+".new", []byte(`{"format":1,"dev`), 0o666) != nil {
			panic("cannot start the write")
		}
		defer lock.Close()
		fmt.Println("writing")
		time.Sleep(time.Minute)
	}
}

func TestSixteenWritersAndOneIsKilled(t *testing.T) {
	emptyStore(t)
	self, err := os.Executable()
	require.NoError(t, err)
	var want []Choice
	writer := func(name string) *exec.Cmd {
		for i := range writesEach {
			want = append(want, choice(name, i, i))
		}
		cmd := exec.CommandContext(t.Context(), self)
		cmd.Env, cmd.Stderr = append(os.Environ(), writerVariable+"="+name), os.Stderr
		return cmd
	}

	victim := writer("victim")
	out, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	require.True(t, bufio.NewScanner(out).Scan())
	var others []*exec.Cmd
	for i := range 15 {
		others = append(others, writer(fmt.Sprint("writer", i)))
		require.NoError(t, others[i].Start())
	}
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	for _, cmd := range others {
		assert.NoError(t, cmd.Wait())
	}
	assert.ElementsMatch(t, want, *For(gpu).Choices())
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(encoded(f, gpu, choice("a", 1, 2), Choice{"b", 2, []byte(`{"N":[1]}`), []byte(`"<"`)})))
	f.Add([]byte(`{"format":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		choices, err := decode(data, gpu)
		if err != nil {
			require.ErrorIs(t, err, ErrForeign)
			return
		}
		// Whatever was read, a choice saved on top of it can be read back.
		added := choice("new", 1, 2)
		again, err := decode([]byte(encoded(t, gpu, with(choices, added)...)), gpu)
		require.NoError(t, err)
		require.Equal(t, added, again[len(again)-1])
	})
}
