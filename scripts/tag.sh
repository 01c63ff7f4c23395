#!/usr/bin/env bash
# Tags HEAD as <folder>/<version> for every released module: all of them, or none.
source "$(dirname "$0")/lib.sh"

clean() { [ -z "$(git status --porcelain)" ]; }

clean || die "there are uncommitted changes; commit them first"
scripts/tidy.sh
clean || die "the modules were not tidy at $version; commit what has just changed"

head=$(git rev-parse HEAD)
tags=$(released | sed "s|\$|/$version|")
for tag in $tags; do
	at=$(git rev-parse --quiet --verify "refs/tags/$tag^{commit}") || continue
	[ "$at" = "$head" ] || die "$tag names another commit, and a release never moves; raise VERSION"
done
for tag in $tags; do echo "update refs/tags/$tag $head"; done | git update-ref --stdin
echo "To publish: git push --atomic origin" $tags
