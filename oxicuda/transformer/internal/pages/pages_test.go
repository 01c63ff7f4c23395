package pages

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func text(pages ...int32) (tokens []int32) {
	for _, token := range pages {
		tokens = append(tokens, slices.Repeat([]int32{token}, Size)...)
	}
	return tokens
}

// store publishes a text, and releases it from its end.
func store(p *Pool, tokens []int32) (taken []int32) {
	var prefix Prefix
	for page := range slices.Chunk(tokens, Size) {
		taken = append(taken, p.Take())
		prefix = p.Publish(taken[len(taken)-1], prefix, page)
	}
	for _, i := range slices.Backward(taken) {
		p.Release(i)
	}
	return taken
}

func find(p *Pool, tokens []int32) []int32 {
	found, _ := p.Find(tokens)
	return found
}

func TestFindsWholePagesOfAPrefix(t *testing.T) {
	p := New(4)
	stored := store(p, text(1, 2, 3))
	require.Equal(t, stored, find(p, text(1, 2, 3, 4)))
	require.Equal(t, stored[:2], find(p, text(1, 2, 3)[:3*Size-1]))
	require.Equal(t, stored[:1], find(p, text(1, 3)))
	require.Empty(t, find(p, text(2, 3)), "the same tokens at another position")
	require.Equal(t, 4, p.Idle())
}

func TestReusesTheLeastUsefulPage(t *testing.T) {
	p := New(4)
	older, newer := store(p, text(1, 2)), store(p, text(3))
	require.NotContains(t, slices.Concat(older, newer), p.Take())
	require.Equal(t, older[1], p.Take())
	require.Equal(t, older[:1], find(p, text(1, 2)))
	p.Hold(older[0])
	require.Equal(t, newer[0], p.Take())
	require.Zero(t, p.Idle())
}

func TestAPageOutlivesItsPrefixUnfound(t *testing.T) {
	p := New(2)
	stored := store(p, text(1, 2))
	p.Hold(stored[1])
	require.Equal(t, stored[:1], store(p, text(7)))
	require.Equal(t, stored[:1], find(p, text(7, 2)))
}
