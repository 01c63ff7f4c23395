#!/usr/bin/env bash
# Runs a command with a stand-in for HIP, whose GPUs compute on the CPU. It needs g++.
# Usage: with-rocm.sh COMMAND [ARGUMENT...]
set -euo pipefail
backend=$(cd "$(dirname "$0")/.." && pwd)/backend
shim=$backend/internal/cxx/shim/testdata standin=$backend/rocm/internal/hiptest/testdata

# The folder lasts, because the kernels that g++ has compiled are kept in it.
dir=${XDG_CACHE_HOME:-$HOME/.cache}/oxicuda-shim/rocm-$(cat "$shim"/* "$standin"/* | cksum | cut -d ' ' -f 1)
if [ ! -f "$dir/libamdhip64.so" ]; then
	sh "$shim/build.sh" "$dir"
	cc -O1 -shared -fPIC -pthread -o "$dir/libamdhip64.so" "$standin"/{common,software}.c -I "$dir" -L "$dir" -lshim -Wl,-Bsymbolic,-rpath,"$dir"
fi
OXICUDA_LIBHIP=$dir/libamdhip64.so OXICUDA_PIPELINE_DIR=off exec "$@"
