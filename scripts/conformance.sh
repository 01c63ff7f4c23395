#!/usr/bin/env bash
# Tests one device: the runtime, the kernel builder's every operation, and the Backend
# suite, which reaches the libraries. Without Go it runs them from gpu-bundle.tar.xz.
# Usage: conformance.sh DEVICE
source "$(dirname "$0")/lib.sh"

[ $# -eq 1 ] || die "name a device, as in \`make conformance DEVICE=rocm:0\`; \`oxicuda info\` lists them"
export OXICUDA_DEVICE=$1
if ! command -v go >/dev/null; then
	exec scripts/gpu-test.sh "^($(IFS='|' && echo "${conformance[*]}"))\$"
fi

make_tmp
use_flags
export CGO_ENABLED=0 GOGC=${GOGC:-400} OXICUDA_TUNING_DIR=$tmp OXICUDA_PIPELINE_DIR=off
# This says what the device is, and stops with the cure if it cannot run a kernel.
go run ./oxicuda/cmd/oxicuda info --device "$1"
go test -tags full -vet=off -count=1 -skip Assemble "${conformance[@]/#/./}"
