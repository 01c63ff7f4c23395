#!/usr/bin/env bash
# Lints every module, and then the files that only other builds compile.
source "$(dirname "$0")/lib.sh"

scripts/tools.sh lint
lint() { .tools/lint/bin/golangci-lint run "$@"; }

lint $(modules | sed 's|.*|./&/...|')
# What one build leaves unused, another uses.
GOOS=windows lint --disable unused ./internal/... ./driver/... ./backend/...
lint --disable unused --build-tags nodynlib,lockstep ./internal/... ./driver/... ./backend/...
GOOS=js GOARCH=wasm lint --disable unused ./backend/...
