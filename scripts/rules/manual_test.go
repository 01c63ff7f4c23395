package rules

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// A page is a Markdown file.
type page struct {
	prose    string // the text, with blank lines in place of fenced blocks
	snippets []snippet
}

// A snippet is a fenced block of Go.
type snippet struct {
	line int // of its first line of code
	code string
}

func parsePage(text string) (p page) {
	var prose strings.Builder
	var fenced, isGo bool
	for i, line := range slices.Collect(strings.Lines(text)) {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence:
			if fenced, isGo = !fenced, language == "go"; isGo {
				p.snippets = append(p.snippets, snippet{line: i + 2})
			}
		case isGo:
			p.snippets[len(p.snippets)-1].code += line
		case !fenced:
			prose.WriteString(strings.TrimRight(line, "\r\n"))
		}
		prose.WriteByte('\n')
	}
	p.prose = prose.String()
	return p
}

// manual returns the repository's files, and its README and docs by their paths.
func manual(t *testing.T) (fs.FS, map[string]page) {
	t.Helper()
	// The cache of test results watches only the files whose paths begin with this module's.
	root := os.DirFS(testenv.Root(t) + "/scripts/..")
	names, err := fs.Glob(root, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	pages := map[string]page{}
	for _, name := range append(names, "README.md") {
		text, err := fs.ReadFile(root, name)
		require.NoError(t, err)
		pages[name] = parsePage(string(text))
	}
	return root, pages
}

var (
	codeSpan    = regexp.MustCompile("`([^`]+)`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// links returns the targets of the page's relative links.
func (p page) links() (targets []string) {
	for _, m := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, "code"), -1) {
		if !strings.Contains(m[1], "://") {
			targets = append(targets, m[1])
		}
	}
	return targets
}

// anchors returns the names that GitHub gives to the page's headings.
func (p page) anchors() (names []string) {
	seen := map[string]int{}
	for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name += "-" + strconv.Itoa(seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

func TestParsePage(t *testing.T) {
	p := parsePage("# `a` and B's\n[x](y.md#z) `f[T](s)` [w](https://w)\n```sh\n# [no](no)\n```\n```go\nf()\n```\n## A and Bs\n")
	assert.Equal(t, []snippet{{7, "f()\n"}}, p.snippets)
	assert.Equal(t, []string{"y.md#z"}, p.links())
	assert.Equal(t, []string{"a-and-bs", "a-and-bs-1"}, p.anchors())
}

func TestManualLinksResolve(t *testing.T) {
	root, pages := manual(t)
	for name, p := range pages {
		for _, link := range p.links() {
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			} else if anchor != "" && !slices.Contains(pages[target].anchors(), anchor) {
				t.Errorf("%s links to %s: there is no such heading", name, link)
			}
		}
	}
}

func TestManualIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	_, pages := manual(t)
	listed := pages[index].links()
	for name := range pages {
		if file, ok := strings.CutPrefix(name, "docs/"); ok && name != index && !slices.Contains(listed, file) {
			t.Errorf("%s has no link to %s", index, file)
		}
	}
}
