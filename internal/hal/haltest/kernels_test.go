package haltest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// Otherwise only a GPU would find out that the suite itself is wrong.
func TestKernelsAssemble(t *testing.T) {
	arch, err := nvptx.ParseArch("sm_90a", nvptx.AnyDriver)
	require.NoError(t, err)
	for _, k := range []*ir.Kernel{Add(), Corner(), mirror(32)} {
		ir.Analyze(k)
		p, err := nvptx.Print(k, ir.Variant{}, arch)
		require.NoError(t, err)
		cmd := exec.Command(testenv.Tool(t, "ptxas"), "-arch", arch.Name, "-o", filepath.Join(t.TempDir(), "out"), "-")
		cmd.Stdin = strings.NewReader(p.Text)
		log, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s\n%s", log, p.Text)
	}
}
