package transformer

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestStopStringsHoweverTheTextIsCut(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	random := func(n int) (s string) {
		for range n {
			s += []string{"a", "猫", "犬"}[r.IntN(3)]
		}
		return s
	}
	for range 3000 {
		s := stops{strings: []string{random(2 + r.IntN(4)), random(1 + r.IntN(5))}}
		var whole, got string
		var stopped bool
		for left := 5; left >= 0 && !stopped; left-- {
			piece := random(r.IntN(4))
			whole += piece
			piece, stopped = s.pass(piece, left == 0)
			require.True(t, utf8.ValidString(piece))
			got += piece
		}
		want := whole
		for end := 0; end <= len(whole) && want == whole; end++ {
			for _, stop := range s.strings {
				if before, ok := strings.CutSuffix(whole[:end], stop); ok && len(before) < len(want) {
					want = before
				}
			}
		}
		require.Equal(t, want, got, "%q in %q", s.strings, whole)
		require.Equal(t, want != whole, stopped)
	}
}
