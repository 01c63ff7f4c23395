#!/usr/bin/env bash
# Runs a command with a stand-in for Metal, which compiles kernels with g++ and runs them
# on the CPU. It needs Linux on amd64.
# Usage: with-metal.sh COMMAND [ARGUMENT...]
set -euo pipefail
backend=$(cd "$(dirname "$0")/../backend" && pwd)

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
export OXICUDA_LIBMETAL=$tmp/libmetal.so
shim=$(sh "$backend/internal/cxx/shim/testdata/build.sh")
sh "$backend/metal/internal/standin/testdata/build.sh" "$shim" "$OXICUDA_LIBMETAL"
"$@"
