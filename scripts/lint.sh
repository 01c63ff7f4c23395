#!/usr/bin/env bash
# Lints every module, and then the files that only other builds compile.
source "$(dirname "$0")/lib.sh"

scripts/tools.sh lint
# The linter compiles what it reads, which the tests and check-builds.sh then find cached.
export CGO_ENABLED=0
use_flags
lint() { GOGC=${GOGC:-300} GOMEMLIMIT=${GOMEMLIMIT:-6GiB} .tools/lint/bin/golangci-lint run "$@"; }

# lint_particular TAGS PATTERN... lints the packages that have other files in this build than in the first.
lint_particular() {
	local packages
	packages=$(particular "$1" '{{.GoFiles}} {{.TestGoFiles}} {{.XTestGoFiles}}' "${@:2}")
	[ -n "$packages" ] || die "no package in ${*:2} has files of its own in this build"
	# What one build leaves unused, another uses.
	lint --disable unused --build-tags "$1" $packages
}

lint $(modules | packages_of)
for_target windows/amd64 lint_particular full ./internal/... ./driver/... ./backend/...
lint_particular full,nodynlib,lockstep ./internal/... ./driver/... ./backend/...
for_target js/wasm lint_particular full ./backend/...
