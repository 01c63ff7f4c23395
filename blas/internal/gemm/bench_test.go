package gemm

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

var (
	modelShapes = flag.Int("shapes", 40, "how many random shapes BenchmarkModel times")
	modelType   = flag.String("type", "bf16", "their type")
	modelList   = flag.String("list", "", "shapes to time before those, as in 64x128x256,8x8x8")
)

// BenchmarkModel times every configuration of the best family on random shapes,
// beside the model's estimate. Each line is a shape, and then for each
// configuration its tile, cluster, style, split, thousands of estimated cycles, and
// microseconds. The model's choice comes first.
func BenchmarkModel(b *testing.B) {
	s, r, typ := gputest.Stream(b), rand.New(rand.NewPCG(7, 7)), view.Type(*modelType)
	gputest.RequireLarge(b, s)
	const most = 8192
	arrays := randomArrays(b, s, typ, most*most, most*most, most*most)
	defer closeAll(arrays)
	list := strings.FieldsFunc(*modelList, func(r rune) bool { return r == ',' })
	for i := range len(list) + *modelShapes {
		size := func() int { return 8 * (1 + r.IntN(most/8>>[]int{0, r.IntN(5)}[i%2])) }
		m, n, k := size(), size(), size()
		if i < len(list) {
			_, err := fmt.Sscanf(list[i], "%dx%dx%d", &m, &n, &k)
			require.NoError(b, err)
		}
		p := Product{A: view.Dense(arrays[0], m, k).Trimmed(), B: view.Dense(arrays[1], n, k).T().Trimmed(), C: view.Dense(arrays[2], m, n).Trimmed(), Alpha: 1}
		problem, configs := p.problem(s.Context()), p.Candidates(s.Context())
		configs = slices.DeleteFunc(configs, func(c Config) bool { return !slices.Contains(familyOf(configs[0]).traits().defaults, c) })
		var line strings.Builder
		for j, micros := range p.timeAll(b, s, configs) {
			c := configs[j]
			split, _ := problem.split(c)
			fmt.Fprintf(&line, " %dx%d/%d/%d/%dx%d:%.1f:%.1f", c.TileM, c.TileN, c.Cluster, c.Style, split.Slices, split.Steps, problem.cycles(c)/1000, micros)
		}
		fmt.Printf("%dx%dx%d%s\n", m, n, k, &line)
	}
}
