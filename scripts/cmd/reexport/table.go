package main

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// always stands for a tag in the table, for packages that need none.
const always = "always"

// table says what is re-exported. The table's own comments give its syntax.
type table struct {
	tags    map[string][]string // by import path, the tags that switch a package on
	renames map[string]string   // by "package.Name"
	fronts  map[string]string   // by package name, what goes in front of the names that are not renamed
}

func parseTable(text string) (table, error) {
	t := table{tags: map[string][]string{}, renames: map[string]string{}, fronts: map[string]string{}}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0] == "tag" && len(words) >= 3:
			for _, path := range words[2:] {
				t.tags[prefix+path] = append(t.tags[prefix+path], words[1])
			}
		case words[0] == "rename" && len(words) == 3 && token.IsExported(words[2]):
			t.renames[words[1]] = words[2]
		case words[0] == "prefix" && len(words) == 3 && token.IsExported(words[2]):
			t.fronts[words[1]] = words[2]
		default:
			return t, fmt.Errorf("line %d is not `tag TAG PACKAGE...`, `rename package.Name NewName` or `prefix package Prefix`", i+1)
		}
	}
	return t, nil
}

// name returns what the umbrella calls a package's name.
func (t table) name(pkg, name string) string {
	if renamed, ok := t.renames[pkg+"."+name]; ok {
		return renamed
	}
	if rest, ok := strings.CutPrefix(name, "New"); ok && token.IsExported(rest) {
		return "New" + t.fronts[pkg] + rest
	}
	return t.fronts[pkg] + name
}

// constraint returns a package's build constraint, or "" if it has none.
func (t table) constraint(path string) string {
	if slices.Contains(t.tags[path], always) {
		return ""
	}
	return strings.Join(t.tags[path], " || ") + " || full"
}
