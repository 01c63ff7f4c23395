// Apicheck fails if a program that builds against the workspace in the folder OLD
// might not build against that in NEW. It compares the public packages that match,
// under the tag full.
//
// Usage:
//
//	apicheck OLD NEW PATTERN...
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/oxicuda-go/oxicuda/scripts/internal/source"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: apicheck OLD NEW PATTERN...")
	}
	broken, err := incompatible(os.Args[1], os.Args[2], os.Args[3:]...)
	if err != nil {
		log.Fatal(err)
	}
	if len(broken) > 0 {
		log.Fatalf("apicheck: these changes are incompatible:\n%s", strings.Join(broken, "\n"))
	}
}

// incompatible describes each change that could break a program.
func incompatible(oldDir, newDir string, patterns ...string) (broken []string, err error) {
	before, err := public(oldDir, patterns)
	if err != nil {
		return nil, err
	}
	after, err := public(newDir, patterns)
	if err != nil {
		return nil, err
	}
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if !change.Compatible {
			broken = append(broken, change.Message)
		}
	}
	return broken, nil
}

// public returns the packages that users can import, as if they were one module.
func public(dir string, patterns []string) (*apidiff.Module, error) {
	loaded, err := source.Load(packages.Config{Dir: dir, BuildFlags: []string{"-tags=full"}}, patterns...)
	if err != nil {
		return nil, fmt.Errorf("apicheck: in %s: %w", dir, err)
	}
	module := &apidiff.Module{Path: "github.com/oxicuda-go/oxicuda"}
	for _, p := range loaded {
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			module.Packages = append(module.Packages, p.Types)
		}
	}
	return module, nil
}
