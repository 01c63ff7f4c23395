// Package source type-checks packages without compiling them, which takes a small
// part of a build's time.
package source

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/packages"
)

// Load returns the packages that match, with their Types, or the mistakes in the first
// that has any. Outside the main modules, it checks only declarations.
func Load(config packages.Config, patterns ...string) ([]*packages.Package, error) {
	// Asking for types here would have the dependencies compiled, or checked in full.
	config.Mode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
		packages.NeedModule | packages.NeedTypesSizes
	roots, err := packages.Load(&config, patterns...)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("no package matches %q", patterns)
	}
	positions := token.NewFileSet()
	for p := range packages.Postorder(roots) {
		if err := check(p, positions); err != nil {
			return nil, fmt.Errorf("# %s\n%w", p.ID, err)
		}
	}
	return roots, nil
}

// check sets p.Types. P's imports have been checked.
func check(p *packages.Package, positions *token.FileSet) (mistakes error) {
	if len(p.Errors) > 0 {
		return p.Errors[0]
	}
	if p.PkgPath == "unsafe" {
		p.Types = types.Unsafe
		return nil
	}
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	config := types.Config{
		Importer: imports(p.Imports), Sizes: p.TypesSizes, IgnoreFuncBodies: true,
		Error: func(err error) { mistakes = errors.Join(mistakes, err) },
	}
	if p.Module != nil && p.Module.Main {
		config.IgnoreFuncBodies, config.GoVersion = false, "go"+p.Module.GoVersion
	}
	p.Types, _ = config.Check(p.PkgPath, positions, files, nil) // its error is among the mistakes
	return mistakes
}

// imports holds what one package imports, by the paths in its source.
type imports map[string]*packages.Package

func (m imports) Import(path string) (*types.Package, error) {
	if m[path] == nil {
		return nil, errors.New("the go tool does not list it")
	}
	return m[path].Types, nil
}
