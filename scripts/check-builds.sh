#!/usr/bin/env bash
# Type-checks all the source for every target, compiles what is particular to each, and
# tests the umbrella under each of its tags.
# Usage: check-builds.sh [all], where "all" compiles every package for every target, slowly.
source "$(dirname "$0")/lib.sh"
make_tmp
export CGO_ENABLED=0 GOGC=${GOGC:-400}
use_flags

scope=${1:-particular}
[[ $scope == all || $scope == particular ]] || die "usage: check-builds.sh [all]"
everything=$(modules | grep -vx scripts | packages_of)

# check TAGS compiles the packages whose files differ from the usual, and what they import. The rest
# is the same source, slow to compile, in which only a type can be wrong.
check() {
	if [ "$scope" = all ]; then
		go build -tags "$1" $everything
	else
		"$tmp/typecheck" "$1" $everything
		go build -tags "$1" ./driver $(particular "$1" '{{.GoFiles}} {{.SFiles}}' $everything)
	fi
}

go build -tags full $everything
go build -o "$tmp/typecheck" ./scripts/cmd/typecheck
for target in {linux,windows,darwin}/{amd64,arm64} js/wasm; do
	echo "$target"
	[ $target = "$(go env GOOS)/$(go env GOARCH)" ] || for_target $target check full
done
echo "-tags nodynlib, purego and lockstep"
check full,nodynlib
"$tmp/typecheck" full,purego $everything
go build -tags lockstep work
for tag in '' $(umbrella_tags); do
	echo "the umbrella with -tags '$tag'"
	go test -vet=off -tags "$tag" ./oxicuda
done
