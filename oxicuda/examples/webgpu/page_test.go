package main

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/browsertest"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// view is what the page shows.
type view struct {
	State, Status, Device, Size string
	A, B, C                     [][]float64
	Colours                     int
}

// visit opens the page with a visitor's script added, after another that sets the scene.
func visit(t *testing.T, site http.Handler, scene string) []view {
	index, err := page.ReadFile("page/index.html")
	require.NoError(t, err)
	visitor, err := os.ReadFile("testdata/visitor.js")
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", site)
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `%s<script>%s</script><script type="module">%s</script>`, index, scene, visitor)
	})
	return browsertest.Visit[[]view](t, mux)
}

func TestPageInBrowser(t *testing.T) {
	testenv.Tool(t, "go")
	testenv.Tool(t, "chromium")
	site, err := newSite()
	require.NoError(t, err)

	t.Run("Multiplies", func(t *testing.T) {
		views := visit(t, site, "")
		for i, size := range []string{"256 × 256", "67 × 131"} {
			require.Equal(t, "done", views[i].State, views[i].Status)
			assert.Equal(t, size, views[i].Size)
			assert.NotEqual(t, "–", views[i].Device)
			assert.Greater(t, views[i].Colours, 100)
		}
		// With a shared side of three, the numbers on show are enough to check the product.
		v := views[1]
		for i := range 4 {
			for j := range 4 {
				want := v.A[i][0]*v.B[0][j] + v.A[i][1]*v.B[1][j] + v.A[i][2]*v.B[2][j]
				assert.InDelta(t, want, v.C[i][j], 7*0.5e-4, "each of seven numbers is rounded to four places")
				assert.NotZero(t, v.C[i][j])
			}
		}
	})
	t.Run("WithoutWebGPU", func(t *testing.T) {
		v := visit(t, site, "delete Navigator.prototype.gpu")[0]
		assert.Equal(t, "unavailable", v.State)
		assert.Contains(t, v.Status, "does not offer WebGPU")
		assert.Empty(t, v.C)
	})
}
