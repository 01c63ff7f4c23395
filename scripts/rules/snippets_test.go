package rules

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
)

// foreign lists the packages, besides ours, that the manual's code uses.
var foreign = []string{
	"cmp", "context", "errors", "fmt", "io", "io/fs", "iter", "log", "maps", "math", "testing", "time",
	"gonum.org/v1/gonum/blas/blas64", "gonum.org/v1/gonum/blas/gonum", "gonum.org/v1/gonum/mat",
	"gonum.org/v1/gonum/lapack/lapack64", "gonum.org/v1/gonum/lapack/gonum",
}

// A library is the packages that the manual may use.
type library struct{ byPath, byName map[string]*types.Package }

func newLibrary(t *testing.T) library {
	t.Helper()
	l := library{map[string]*types.Package{}, map[string]*types.Package{}}
	for _, p := range importable(t) {
		l.byPath[p.Path()], l.byName[p.Name()] = p, p
	}
	delete(l.byName, "gonum") // there are two, so a page must say which
	return l
}

func (l library) Import(path string) (*types.Package, error) {
	if p := l.byPath[path]; p != nil {
		return p, nil
	}
	return nil, errors.New("it is neither ours nor listed in foreign")
}

var (
	importDecl = regexp.MustCompile(`(?m)^import (\([^)]*\)|.*)`)
	funcDecl   = regexp.MustCompile(`(?m)^func (.*\}$|(?s:.*?)^\})`)
	qualified  = regexp.MustCompile(`(?:^|[^\w./])([a-z]\w*)((?:\.[A-Z]\w*)+)`)
)

// source makes a Go file of a page's snippets. Imports, functions and the prelude go to the top
// level. The rest is one function, in which each snippet is a block within the one before.
// A whole program is left as it is.
func (l library) source(name, prelude string, snippets []snippet) string {
	if len(snippets) == 1 && strings.HasPrefix(snippets[0].code, "package ") {
		return fmt.Sprintf("//line %s:%d\n%s", name, snippets[0].line, snippets[0].code)
	}
	var imports, funcs, body strings.Builder
	for _, s := range snippets {
		hoist := func(to *strings.Builder, decl *regexp.Regexp) {
			for at := decl.FindStringIndex(s.code); at != nil; at = decl.FindStringIndex(s.code) {
				before, text := s.code[:at[0]], s.code[at[0]:at[1]]
				fmt.Fprintf(to, "//line %s:%d\n%s\n", name, s.line+strings.Count(before, "\n"), text)
				s.code = before + strings.Repeat("\n", strings.Count(text, "\n")) + s.code[at[1]:]
			}
		}
		hoist(&imports, importDecl)
		hoist(&funcs, funcDecl)
		fmt.Fprintf(&body, "{\n//line %s:%d\n%s", name, s.line, s.code)
	}
	code := fmt.Sprintf("//line the prelude of %s:1\n%s%sfunc _() error {\n%s%s\nreturn nil }\n",
		name, prelude, &funcs, &body, strings.Repeat("}", len(snippets)))
	for _, m := range qualified.FindAllStringSubmatch(code, -1) {
		if p := l.byName[m[1]]; p != nil && !strings.Contains(strings.ReplaceAll(imports.String(), `_ "`, ""), `"`+p.Path()+`"`) {
			fmt.Fprintf(&imports, "import %q\n", p.Path())
		}
	}
	return "package main\n" + imports.String() + code
}

// mistakes type-checks a page's snippets. They may leave variables and imports unused.
func (l library) mistakes(name, prelude string, snippets []snippet) (all []error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", l.source(name, prelude, snippets), parser.SkipObjectResolution)
	if err != nil {
		return []error{err}
	}
	config := types.Config{Importer: l, Error: func(err error) {
		if !strings.Contains(err.Error(), " and not used") {
			all = append(all, err)
		}
	}}
	_, _ = config.Check("main", files, []*ast.File{file}, nil) // Error has had them all
	return all
}

func TestManualCodeCompiles(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/preludes.txt")
	require.NoError(t, err)
	_, pages := manual(t)
	preludes := map[string]string{}
	for _, f := range archive.Files {
		preludes[f.Name] = string(f.Data)
		assert.True(t, f.Name == "all" || len(pages[f.Name].snippets) > 0, "%s has a prelude, and no code", f.Name)
	}
	l := newLibrary(t)
	for name, p := range pages {
		for _, err := range l.mistakes(name, preludes[name]+preludes["all"], p.snippets) {
			t.Error(err)
		}
	}
}

func TestMistakesAreFound(t *testing.T) {
	found := newLibrary(t).mistakes("page", "var s *driver.Stream\n", []snippet{
		{10, "import \"fmt\"\nx, err := memory.Alloc[int32](s, 4)\n"},
		{20, "func f() {\n\tlaunch.Nothing()\n}\nerr = x.Fill(s, \"text\")\n"},
	})
	require.Len(t, found, 2)
	assert.ErrorContains(t, found[0], "page:21: undefined: launch.Nothing")
	assert.ErrorContains(t, found[1], `page:23: cannot use "text"`)
}

// has reports whether a name such as driver.Stream.Wait exists.
func (l library) has(name string) bool {
	parts := strings.Split(name, ".")
	p := l.byName[parts[0]]
	if p == nil || len(parts) < 2 {
		return false
	}
	object := p.Scope().Lookup(parts[1])
	for _, member := range parts[2:] {
		if object != nil {
			object, _, _ = types.LookupFieldOrMethod(object.Type(), true, nil, member)
		}
	}
	return object != nil && object.Exported()
}

func TestManualNamesExist(t *testing.T) {
	_, pages := manual(t)
	l := newLibrary(t)
	require.True(t, l.has("driver.Stream.Wait"))
	require.False(t, l.has("driver.Stream.Nothing"))
	for name, p := range pages {
		for _, span := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
			for _, m := range qualified.FindAllStringSubmatch(span[1], -1) {
				if l.byName[m[1]] != nil && !l.has(m[1]+m[2]) {
					t.Errorf("%s names %s%s, which does not exist", name, m[1], m[2])
				}
			}
		}
	}

	// The second column of this page's tables holds nothing but full names, so none goes unchecked.
	rows := regexp.MustCompile(`(?m)^\|[^|]*\|([^|]*)\|`).FindAllStringSubmatch(pages["docs/from-cuda.md"].prose, -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		for _, span := range codeSpan.FindAllStringSubmatch(row[1], -1) {
			assert.True(t, l.has(span[1]), "docs/from-cuda.md names %s, which does not exist", span[1])
		}
	}
}
