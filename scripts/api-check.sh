#!/usr/bin/env bash
# Fails if the working tree changes the public API of a commit incompatibly.
# Usage: api-check.sh COMMIT
source "$(dirname "$0")/lib.sh"
make_tmp
export CGO_ENABLED=0

[ $# = 1 ] || die "name the commit to compare with: make api-check REF=<commit>"
git archive "$1" | tar -xC "$tmp"
go run ./scripts/cmd/apicheck "$tmp" . $(cd "$tmp" && released | packages_of)
echo "the API is compatible with $1"
