#!/usr/bin/env bash
# Runs a command with Intel's Level Zero loader and validation layer over the test
# driver, which runs kernels on PoCL. Level Zero's headers come from Debian's libze-dev.
# Usage: with-level-zero.sh COMMAND [ARGUMENT...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
pocl=$root/.tools/pocl

export OXICUDA_LIBZE=$root/.tools/level-zero/lib/libze_loader.so.1
for library in "$OXICUDA_LIBZE" "$pocl/lib/libOpenCL.so"; do
	[ -f "$library" ] || { echo "${0##*/}: $library is missing; run \`make tools\`" >&2 && exit 1; }
done

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
export ZE_ENABLE_ALT_DRIVERS=$tmp/libze_test.so
cc -shared -fPIC -pthread -Wall -Werror -DCL_TARGET_OPENCL_VERSION=300 -o "$ZE_ENABLE_ALT_DRIVERS" \
	-DXMX="\"$root/backend/internal/spirv/testdata/intel/xmx.cl\"" \
	"$root"/backend/levelzero/testdata/driver/*.c -I "$pocl/include" -L "$pocl/lib" -Wl,-rpath,"$pocl/lib" -lOpenCL

export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1 OXICUDA_ZE_TEST_DRIVER=$ZE_ENABLE_ALT_DRIVERS
export OCL_ICD_VENDORS=$pocl/etc/OpenCL/vendors POCL_CACHE_DIR=${POCL_CACHE_DIR:-$tmp/pocl} POCL_SIGFPE_HANDLER=0
"$@"
