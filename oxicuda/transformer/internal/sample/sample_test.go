package sample

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// exact returns each token's probability, by sorting.
func exact(logits []float32, r Row, history []int32) []float64 {
	scores, order, p := gputest.Float64s(logits), make([]int, len(logits)), make([]float64, len(logits))
	for i, x := range scores {
		if order[i] = i; slices.Contains(history[:r.Position], int32(i)) {
			scores[i] = min(x*float64(r.Penalty), x/float64(r.Penalty))
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
	if r.Temperature == 0 {
		p[order[0]] = 1
		return p
	}
	weight := func(i int) float64 { return math.Exp((scores[i] - scores[order[0]]) / float64(r.Temperature)) }
	var total, kept float64
	order = order[:min(cmp.Or(r.TopK, len(order)), len(order))]
	for _, i := range order {
		total += weight(i)
	}
	for _, i := range order {
		if r.TopP == 1 || kept < float64(r.TopP)*total {
			p[i] = weight(i)
			kept += p[i]
		}
	}
	for i := range p {
		p[i] /= kept
	}
	return p
}

// draw chooses for each row from the same logits, after the same history. A padding row follows them.
func draw(t *testing.T, s *driver.Stream, logits []float32, history []int32, rows []Row) []int32 {
	t.Helper()
	n, numbers := len(rows), make([]int32, (len(rows)+1)*RowLen)
	for i, r := range rows {
		r.History, r.Result = i*len(history), n-1-i
		r.Put(numbers[i*RowLen:])
	}
	results, histories := gputest.Output[int32](t, s, n), gputest.InOut(t, s, slices.Repeat(history, n))
	require.NoError(t, Choose(s, results, histories, gputest.InOut(t, s, slices.Repeat(logits, n)),
		gputest.Output[float32](t, s, NotesLen(n, len(logits))), gputest.Input(t, s, numbers), len(logits)))
	chosen, want := gputest.Read(t, s, results), slices.Repeat(history, n)
	slices.Reverse(chosen)
	for i, r := range rows {
		want[i*len(history)+r.Position] = chosen[i]
	}
	require.Equal(t, want, gputest.Read(t, s, histories))
	return chosen
}

func normal(seed uint64, n int, deviation float64) []float32 {
	r, logits := rand.New(rand.NewPCG(seed, 0)), make([]float32, n)
	for i := range logits {
		logits[i] = float32(r.NormFloat64() * deviation)
	}
	return logits
}

func vocabularies(s *driver.Stream) []int {
	if gputest.Small(s) {
		return []int{1, 130, tileTokens + 3}
	}
	return []int{1, 130, tileTokens, tileTokens + 1, 50257, 151936}
}

// requireFits is a chi-squared test, in which rare tokens are pooled.
func requireFits(t *testing.T, chosen []int32, p []float64) {
	t.Helper()
	counts := make([]float64, len(p))
	for _, token := range chosen {
		require.Positive(t, p[token], "token %d is chosen", token)
		counts[token]++
	}
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(p[i], p[j]) })
	var statistic, bins, got, want float64
	for _, i := range order {
		if got, want = got+counts[i], want+p[i]*float64(len(chosen)); want >= max(8, float64(len(chosen))/200) {
			statistic, bins, got, want = statistic+(got-want)*(got-want)/want, bins+1, 0, 0
		}
	}
	require.Greater(t, bins, 1.0)
	variance := 2 / (9 * (bins - 1)) // of the cube root, which is nearly normal; 3.72 deviations are one chance in 10,000
	require.Less(t, math.Cbrt(statistic/(bins-1)), 1-variance+3.72*math.Sqrt(variance), "χ² is %g in %g bins", statistic, bins)
}

func TestDistribution(t *testing.T) {
	s := gputest.Stream(t)
	sizes := map[int]int{24: 300} // vocabularies, and how many samples
	if !gputest.Small(s) {
		sizes = map[int]int{24: 30000, 151936: 400}
	}
	for vocabulary, samples := range sizes {
		logits := normal(1, vocabulary, math.Log10(float64(vocabulary))*0.7)
		history := []int32{int32(slices.Index(logits, slices.Max(logits))), 3, 3, 5, 0, 0, 0, 0}
		for name, r := range map[string]Row{
			"plain":      {Temperature: 1, TopP: 1, Penalty: 1},
			"whole":      {Temperature: 1.5, TopP: 1, Penalty: 1.6},
			"everything": {Temperature: 1.5, TopK: 12, TopP: 0.8, Penalty: 1.6},
		} {
			t.Run(fmt.Sprint(name, vocabulary), func(t *testing.T) {
				if name != "whole" { // the next test derives truncated rows from whole ones
					gputest.RequireLarge(t, s)
				}
				rows := make([]Row, samples)
				for i := range rows { // both halves of the seed, and the position, must each give fresh noise
					r.Seed, r.Position = uint64(i/3%10)<<32|uint64(i/30), 5+i%3
					rows[i] = r
				}
				requireFits(t, draw(t, s, logits, history, rows), exact(logits, r, history))
			})
		}
	}
}

// With one seed, a truncated row must choose exactly as a plain one does in which the excluded tokens are out of reach.
func TestTruncationKeepsExactlyItsTokens(t *testing.T) {
	s := gputest.Stream(t)
	seeds := uint64(2)
	if !gputest.Small(s) {
		seeds = 12
	}
	for _, vocabulary := range vocabularies(s) {
		tied := normal(3, vocabulary, 1)
		for i, x := range tied {
			tied[i] = float32(math.Round(float64(x)))
		}
		history := []int32{0, int32(vocabulary - 1), int32(vocabulary / 2), 1 << 30, -1, 0}
		for name, logits := range map[string][]float32{"peaked": normal(1, vocabulary, 4), "flat": normal(2, vocabulary, 0.05), "tied": tied} {
			logits[vocabulary-1] = slices.Max(logits)
			for _, r := range []Row{
				{Temperature: 1, TopK: 1, TopP: 1, Penalty: 1},
				{Temperature: 2, TopK: 7, TopP: 1, Penalty: 2},
				{Temperature: 1.3, TopP: 0.371, Penalty: 1},
				{Temperature: 3, TopK: 50, TopP: 0.613, Penalty: 2},
				{Temperature: 0.6, TopK: 1 << 20, TopP: 1e-9, Penalty: 1},
			} {
				if gputest.Small(s) && vocabulary > tileTokens && r.TopK != 50 {
					continue
				}
				r.Position = 5
				masked := slices.Clone(logits)
				for i, p := range exact(logits, r, history) {
					if p == 0 {
						masked[i] = -1e20
					}
				}
				var rows, plain []Row
				for r.Seed = range seeds {
					rows, plain = append(rows, r), append(plain, Row{Position: 5, Temperature: r.Temperature, TopP: 1, Penalty: r.Penalty, Seed: r.Seed})
				}
				require.Equal(t, draw(t, s, masked, history, plain), draw(t, s, logits, history, rows), "%d %s %+v", vocabulary, name, r)
			}
		}
	}
}

// Top-p's share is of what top-k keeps. Each case is just to one side of letting in one more token.
func TestTopPAtItsBoundary(t *testing.T) {
	s := gputest.Stream(t)
	logits, history := []float32{0.1, 0.5, 0.2, 0.3, 0.4, 0.45, -3}, []int32{0}
	weight := func(i int) float64 { return math.Exp(float64(logits[i])) }
	share := weight(1) / (weight(1) + weight(5) + weight(4))
	for margin, want := range map[float64][]int32{-1e-4: {1}, 1e-4: {1, 5}} {
		rows := make([]Row, 12)
		for i := range rows {
			rows[i] = Row{Temperature: 1, TopK: 3, TopP: float32(share + margin), Penalty: 1, Seed: uint64(i)}
		}
		require.Equal(t, want, slices.Compact(slices.Sorted(slices.Values(draw(t, s, logits, history, rows)))))
	}
}

func TestGreedyTakesTheFirstOfTheBest(t *testing.T) {
	s := gputest.Stream(t)
	for _, vocabulary := range vocabularies(s) {
		logits, last, middle := slices.Repeat([]float32{-9}, vocabulary), int32(vocabulary-1), int32(vocabulary/3)
		logits[middle], logits[last] = -5, -5
		history := append(slices.Repeat([]int32{middle}, 2*tileThreads), last, 0)
		rows := []Row{{TopP: 1, Penalty: 1, Position: 3}, {TopP: 0.5, TopK: 3, Penalty: 1.5, Position: 2 * tileThreads}, {TopP: 1, Penalty: 2, Position: 2*tileThreads + 1}}
		require.Equal(t, []int32{middle, last, 0}, draw(t, s, logits, history, rows))
	}
}

func TestARowIgnoresItsBatch(t *testing.T) {
	s := gputest.Stream(t)
	logits, history := normal(5, 300, 1), make([]int32, 4)
	rows := []Row{{Temperature: 1, TopP: 1, Penalty: 1, Seed: 9, Position: 2}, {TopP: 1, Penalty: 3, Position: 1}, {Temperature: 2, TopK: 40, TopP: 0.9, Penalty: 1, Seed: 9, Position: 3}}
	for i, token := range draw(t, s, logits, history, rows) {
		require.Equal(t, []int32{token}, draw(t, s, logits, history, rows[i:i+1]))
	}
}

func TestLogitsThatAreNotFinite(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, ptx.FeatureNonFinite)
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	rows := []Row{{TopP: 1, Penalty: 1}, {Temperature: MaxTemperature, TopP: 1, Penalty: 2, Position: 2}, {Temperature: MinTemperature, TopK: 2, TopP: 0.9, Penalty: 0.5, Position: 2}}
	for _, c := range []struct {
		logits []float32
		want   int32
	}{{[]float32{-inf, -inf, 1}, 2}, {[]float32{1, nan, 2}, -1}, {[]float32{inf, 0, 2}, -1}, {[]float32{-inf, -inf, -inf}, -1}} {
		require.Equal(t, []int32{c.want, c.want, c.want}, draw(t, s, c.logits, []int32{0, 1, 0}, rows), "%v", c.logits)
	}
}

func BenchmarkChoose(b *testing.B) {
	const vocabulary, repeats = 151936, 100
	s := gputest.Stream(b)
	for name, r := range map[string]Row{
		"greedy": {TopP: 1}, "plain": {Temperature: 1, TopP: 1}, "top-p": {Temperature: 0.6, TopP: 0.9}, "top-k-p": {Temperature: 0.7, TopK: 20, TopP: 0.8},
	} {
		b.Run(name, func(b *testing.B) {
			numbers := make([]int32, repeats*RowLen)
			r.Penalty = 1
			for r.Seed = range uint64(repeats) {
				r.Put(numbers[r.Seed*RowLen:])
			}
			rows, logits := gputest.Input(b, s, numbers), gputest.InOut(b, s, normal(1, vocabulary, 4))
			notes, chosen := gputest.Output[float32](b, s, NotesLen(1, vocabulary)), [2]memory.Buffer[int32]{gputest.Output[int32](b, s, 1), gputest.Output[int32](b, s, 1)}
			graph, err := s.Context().Capture(func(s *driver.Stream) (err error) {
				for i := 0; i < len(numbers) && err == nil; i += RowLen {
					err = Choose(s, chosen[0], chosen[1], logits, notes, rows.Slice(i, i+RowLen), vocabulary)
				}
				return err
			})
			require.NoError(b, err)
			defer graph.Close()
			for b.Loop() {
				require.NoError(b, cmp.Or(graph.Replay(s), s.Wait(b.Context())))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*repeats), "ns/token")
		})
	}
}
