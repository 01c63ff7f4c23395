#!/usr/bin/env bash
# Runs a command with a stand-in for HIP, whose GPUs compute on the CPU. It needs g++.
# Usage: with-rocm.sh COMMAND [ARGUMENT...]
set -euo pipefail
backend=$(cd "$(dirname "$0")/.." && pwd)/backend
shim=$(sh "$backend/internal/cxx/shim/testdata/build.sh")

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
export OXICUDA_LIBHIP=$tmp/libamdhip64.so OXICUDA_PIPELINE_DIR=off
cc -shared -fPIC -pthread -o "$OXICUDA_LIBHIP" "$backend"/rocm/internal/hiptest/testdata/{common,software}.c \
	-I "$shim" -L "$shim" -lshim -Wl,-Bsymbolic,-rpath,"$shim"
"$@"
