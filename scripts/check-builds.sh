#!/usr/bin/env bash
# Compiles everything for every target, and the umbrella under each of its tags.
source "$(dirname "$0")/lib.sh"
export CGO_ENABLED=0

for target in {linux,windows,darwin}/{amd64,arm64} js/wasm; do
	echo "$target"
	GOOS=${target%/*} GOARCH=${target#*/} go build -tags full $(modules | grep -vx scripts | sed 's|.*|./&/...|')
done
for tags in full,nodynlib lockstep; do
	echo "-tags $tags"
	go build -tags $tags work
done
for tag in '' $(sed -n 's|^//go:build ||p' oxicuda/*.go | grep -oE '[a-z_]+' | sort -u); do
	echo "the umbrella with -tags '$tag'"
	go test -tags "$tag" ./oxicuda
done
