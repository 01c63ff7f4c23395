package rules

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// leakFinder walks all that a user can reach from an exported name.
type leakFinder struct {
	home  *types.Package
	seen  map[types.Type]bool
	found []string
}

// leaks lists the exported names of p that expose a type of an internal package.
func leaks(p *types.Package) []string {
	var all []string
	for _, name := range p.Scope().Names() {
		if object := p.Scope().Lookup(name); object.Exported() {
			f := leakFinder{home: p, seen: map[types.Type]bool{}}
			f.walk(object.Type())
			for _, leaked := range f.found {
				all = append(all, name+" exposes "+leaked)
			}
		}
	}
	return all
}

func (f *leakFinder) walk(t types.Type) {
	if f.seen[t] {
		return
	}
	f.seen[t] = true
	switch t := t.(type) {
	case *types.Alias:
		f.walk(t.Rhs())
	case *types.Named:
		f.walkNamed(t)
	case *types.TypeParam:
		f.walk(t.Constraint())
	case *types.Union:
		for term := range t.Terms() {
			f.walk(term.Type())
		}
	case *types.Map:
		f.walk(t.Key())
		f.walk(t.Elem())
	case interface{ Elem() types.Type }:
		f.walk(t.Elem())
	case *types.Signature:
		for p := range t.TypeParams().TypeParams() {
			f.walk(p)
		}
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			f.walk(v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			// An embedded type lends its fields and methods even if it is unexported.
			if field.Exported() || field.Embedded() {
				f.walk(field.Type())
			}
		}
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			f.walk(embedded)
		}
		f.walkMethods(slices.Collect(t.ExplicitMethods()))
	}
}

func (f *leakFinder) walkNamed(t *types.Named) {
	for argument := range t.TypeArgs().Types() {
		f.walk(argument)
	}
	switch p := t.Obj().Pkg(); {
	case p == f.home:
		for param := range t.Origin().TypeParams().TypeParams() {
			f.walk(param)
		}
		f.walk(t.Origin().Underlying())
		f.walkMethods(slices.Collect(t.Origin().Methods()))
	case p != nil && isInternal(p.Path()):
		f.found = append(f.found, p.Name()+"."+t.Obj().Name())
	}
}

func (f *leakFinder) walkMethods(methods []*types.Func) {
	for _, m := range methods {
		if m.Exported() {
			f.walk(m.Type())
		}
	}
}

// loadedPackages keeps what importable has loaded.
var loadedPackages []*types.Package

// importable returns our public packages, and the others that the manual uses.
func importable(t *testing.T) []*types.Package {
	t.Helper()
	if loadedPackages == nil {
		config := packages.Config{Mode: packages.NeedTypes, BuildFlags: []string{"-tags=full"}}
		for _, p := range load(t, config, append([]string{"work"}, foreign...)...) {
			if !isInternal(p.PkgPath) && p.Name != "main" {
				loadedPackages = append(loadedPackages, p.Types)
			}
		}
	}
	return loadedPackages
}

func TestNoExportedSignatureNamesAnInternalType(t *testing.T) {
	for _, p := range importable(t) {
		if strings.HasPrefix(p.Path(), prefix) {
			assert.Empty(t, leaks(p), p.Path())
		}
	}
}

type onePackage struct{ *types.Package }

func (p onePackage) Import(string) (*types.Package, error) { return p.Package, nil }

func TestLeaksAreFound(t *testing.T) {
	check := func(path, source string, imported *types.Package) *types.Package {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", source, 0)
		require.NoError(t, err)
		p, err := (&types.Config{Importer: onePackage{imported}}).Check(path, files, []*ast.File{file}, nil)
		require.NoError(t, err)
		return p
	}
	secret := check("m/internal/secret", "package secret; type T int", nil)
	public := check("m/public", `package public
		import "m/internal/secret"
		type Alias = secret.T
		const Const secret.T = 1
		type Field struct{ F map[int][]*secret.T }
		func Func(func() secret.T) {}
		func Generic[T int | secret.T](T) {}
		type Promoted struct{ inner }
		type inner struct{}
		func (inner) Method() secret.T { return 0 }

		type Defined secret.T
		type Sealed interface{ method() secret.T }
		type Wrapper struct{ t secret.T }`, secret)
	var want []string
	for _, name := range []string{"Alias", "Const", "Field", "Func", "Generic", "Promoted"} {
		want = append(want, name+" exposes secret.T")
	}
	assert.Equal(t, want, leaks(public))
}
