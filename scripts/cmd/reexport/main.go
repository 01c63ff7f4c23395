// Reexport writes the umbrella package's aliases and forwarding functions: one
// file in the working directory for each package that a table names.
//
// Usage:
//
//	reexport TABLE
package main

import (
	"errors"
	"fmt"
	"go/types"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/packages"
)

// prefix starts the import path of every package in a table.
const prefix = "github.com/oxicuda-go/oxicuda/"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: reexport TABLE")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatalf("reexport: %s: %v", os.Args[1], err)
	}
}

func run(tablePath string) error {
	text, err := os.ReadFile(tablePath)
	if err != nil {
		return err
	}
	t, err := parseTable(string(text))
	if err != nil {
		return err
	}
	sources, err := load(slices.Sorted(maps.Keys(t.tags)))
	if err != nil {
		return err
	}
	files, err := generate(t, sources)
	if err != nil {
		return err
	}
	old, _ := filepath.Glob("z*.go") // the pattern is valid
	for _, name := range old {
		if files[name] == nil {
			err = errors.Join(err, os.Remove(name))
		}
	}
	for name, source := range files {
		err = errors.Join(err, os.WriteFile(name, source, 0o666))
	}
	return err
}

func load(paths []string) ([]*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, paths...)
	if err != nil {
		return nil, err
	}
	if n := packages.PrintErrors(loaded); n > 0 {
		return nil, fmt.Errorf("the packages have %d errors", n)
	}
	var sources []*types.Package
	for _, p := range loaded {
		sources = append(sources, p.Types)
	}
	return sources, nil
}
