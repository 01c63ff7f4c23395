// Package browsertest runs pages, and Go tests, in headless Chromium.
package browsertest

import (
	"context"
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// patience is how long a page may take on a busy machine without a GPU.
const patience = 5 * time.Minute

// Visit serves a site on loopback and opens it, with WebGPU turned on. It waits
// for the page to post JSON to /report, and decodes that.
func Visit[Report any](t *testing.T, site http.Handler) Report {
	t.Helper()
	chromium := testenv.Tool(t, "chromium")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	reports := make(chan []byte, 1)
	mux := http.NewServeMux()
	mux.Handle("/", site)
	mux.HandleFunc("POST /report", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails to decode
		select {
		case reports <- body:
		default:
		}
		cancel()
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	// Chromium's helpers outlive it for a moment, so t.TempDir could fail to clean up.
	profile, err := os.MkdirTemp("", "chromium") //nolint:usetesting // see above
	require.NoError(t, err)
	defer os.RemoveAll(profile)

	cmd := exec.CommandContext(ctx, chromium, append(flags(profile), server.URL)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 5 * time.Second
	log, err := cmd.CombinedOutput()
	require.NotEmpty(t, reports, "the page did not report (%v):\n%s", err, log)

	var report Report
	require.NoError(t, json.Unmarshal(<-reports, &report))
	return report
}

func flags(profile string) []string {
	all := []string{
		"--headless", "--enable-unsafe-webgpu", "--enable-logging=stderr", "--user-data-dir=" + profile, "--no-first-run",
		// Nothing but the test's server is to be reached.
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		all = append(all, "--no-sandbox") // it will not start as root otherwise
	}
	return all
}

//go:embed tests.html
var testsPage string

// RunTests compiles a package's tests to WebAssembly, runs them with the given
// flags on the device "webgpu", and requires that they pass. It returns their
// verbose output.
func RunTests(t *testing.T, pkg string, args ...string) string {
	t.Helper()
	testenv.Tool(t, "chromium") // before the slow part
	dir := t.TempDir()
	goTool(t, "test", "-c", "-vet=off", "-o", filepath.Join(dir, "tests.wasm"), pkg)

	site := http.NewServeMux()
	site.Handle("/tests.wasm", http.FileServer(http.Dir(dir)))
	site.Handle("/wasm_exec.js", http.FileServer(http.Dir(filepath.Join(goTool(t, "env", "GOROOT"), "lib", "wasm"))))
	site.HandleFunc("/args", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(append([]string{"tests", "-test.v"}, args...))
	})
	site.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, testsPage) })

	report := Visit[struct {
		Passed bool
		Output string
	}](t, site)
	require.True(t, report.Passed, report.Output)
	return report.Output
}

func goTool(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), args...)
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}
