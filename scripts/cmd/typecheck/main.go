// Typecheck finds the mistakes in packages' types, as a build for GOOS and GOARCH
// would, and generates no code.
//
// Usage:
//
//	typecheck TAGS PATTERN...
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"

	"github.com/oxicuda-go/oxicuda/scripts/internal/source"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: typecheck TAGS PATTERN...")
	}
	if _, err := source.Load(packages.Config{BuildFlags: []string{"-tags=" + os.Args[1]}}, os.Args[2:]...); err != nil {
		log.Fatal(err)
	}
}
