#!/usr/bin/env bash
# Runs the device-independent tests on software devices, which need no GPU.
# Usage: test-devices.sh [vulkan|subgroups|cxx|rocm|metal|levelzero|webgpu|onnx|mpi|browser...], where no name means all of them.
source "$(dirname "$0")/lib.sh"
make_tmp
use_flags
link_once

export CGO_ENABLED=0 GOGC=${GOGC:-400} OXICUDA_REQUIRE_TOOLS=1 OXICUDA_TUNING_DIR=$tmp/tuning OXICUDA_PIPELINE_DIR=off
core_suites=(./driver ./memory/... ./launch ./launch/gputest ./launch/kerneltest ./autotune)
library_suites=($(libraries | packages_of) ./oxicuda ./oxicuda/cmd/... ./oxicuda/collective ./oxicuda/compute ./oxicuda/distributed ./oxicuda/internal/nd/... ./oxicuda/onnx ./oxicuda/pipeline ./oxicuda/profile ./oxicuda/transformer ./oxicuda/transformer/internal/{model,sample} ./oxicuda/tensor ./oxicuda/tensor/optim)

# on DEVICE ARGUMENT... runs go test. Its cache cannot see what drivers read, so it is
# not used. Assembling PTX involves no device, and is left to `make test-ptx`.
on() {
	echo "== $1${LP_NATIVE_VECTOR_WIDTH:+, subgroups of $((LP_NATIVE_VECTOR_WIDTH / 32))}"
	OXICUDA_DEVICE=$1 scripts/with-software.sh go test -tags full -vet=off -count=1 -skip Assemble "${@:2}"
}

# validated DEVICE ARGUMENT... tests on lavapipe, where any word from the validation layer
# fails the device, and then checks every module that the tests compiled.
validated() {
	local dump
	dump=$(mktemp -d "$tmp/spirv.XXXX")
	OXICUDA_VULKAN_VALIDATE=1 OXICUDA_VULKAN_DUMP=$dump on "$@"
	compgen -G "$dump/*.spv" >/dev/null || die "the tests compiled no SPIR-V"
	find "$dump" -name '*.spv' -print0 | xargs -0 -n 1 -P "$(getconf _NPROCESSORS_ONLN)" \
		sh -c '.tools/spirv/bin/spirv-val --target-env vulkan1.2 "$0" || ! echo "in $0"'
	echo "spirv-val passed $(find "$dump" -name '*.spv' | wc -l) modules"
}

# unpack_debian PACKAGE FOLDER gets a package's files, without installing it or what it needs.
unpack_debian() (
	mkdir -p "$2/lists/partial" && cd "$2"
	own=(-qq -o Dir::State::Lists="$2/lists" -o Dir::Cache="$2")
	apt-get -qq download "$1" 2>/dev/null || { apt-get "${own[@]}" update && apt-get "${own[@]}" download "$1"; }
	dpkg -x ./*.deb .
)

[ $# -gt 0 ] || set -- vulkan subgroups cxx rocm metal levelzero webgpu onnx mpi browser
for name; do
	case $name in
	vulkan)
		scripts/tools.sh vulkan spirv wgpu
		export LP_NATIVE_VECTOR_WIDTH=256
		# lavapipe takes ten seconds over a kernel with cooperative matrices, so few tests get those.
		# It would spend longer optimising the other kernels than running them.
		validated vulkan:0 "${core_suites[@]}"
		validated vulkan:0 ./blas/internal/gemm -run EveryConfig
		GALLIVM_PERF=nopt validated vulkan:0:portable "${library_suites[@]}"
		unset LP_NATIVE_VECTOR_WIDTH
		;;
	subgroups)
		scripts/tools.sh vulkan spirv wgpu
		for lanes in 4 16; do
			LP_NATIVE_VECTOR_WIDTH=$((32 * lanes)) OXICUDA_TEST_LANES=$lanes validated vulkan:0 ./launch/kerneltest ./primitives/warp ./blas/... \
				-run 'Subgroup|Votes|Fetcher|Atomics|SharedMemory|EveryConfig|EveryType|RandomProducts|Splits'
		done
		;;
	cxx)
		scripts/tools.sh rocm nvcc
		echo "== HIP and Metal source"
		OXICUDA_TEST_CXX=1 go test -vet=off -count=1 ./backend/internal/cxx
		;;
	rocm)
		scripts/tools.sh rocm
		echo "== ROCm"
		unpack_debian libamdhip64-dev "$tmp/hip"
		ROCM_PATH=$tmp/hip/usr go test -vet=off -count=1 ./backend/rocm/internal/hip ./backend/rocm/testdata/compiled
		on_rocm() { OXICUDA_DEVICE=$1 scripts/with-rocm.sh go test -tags full -vet=off -count=1 "${@:2}"; }
		on_rocm rocm:0 ./driver ./memory ./launch ./oxicuda/compute
		for gpu in rocm:0 rocm:1; do on_rocm $gpu ./launch/kerneltest -run 'Subgroups|Votes|Coordinates|SharedMemory|ScalarArguments'; done
		;;
	metal)
		echo "== Metal's stand-in"
		OXICUDA_DEVICE=metal scripts/with-metal.sh go test -tags full -vet=off -count=1 -skip Assemble ./backend/metal/... ./driver ./memory ./launch ./oxicuda/compute
		;;
	levelzero)
		scripts/tools.sh level-zero pocl spirv
		echo "== Level Zero"
		go test -vet=off -count=1 ./backend/internal/spirv/testdata/intel
		# PoCL is slow to compile, so these are the tests with few kernels.
		on_zero() { OXICUDA_DEVICE=levelzero:0 POCL_CACHE_DIR=$tmp/pocl scripts/with-level-zero.sh go test -tags full -vet=off -count=1 "$@"; }
		on_zero ./backend/levelzero/internal/host ./oxicuda/examples/tiles ./memory
		on_zero ./launch/kerneltest -run 'Votes|Coordinates|ScalarArguments|EmptyBuffer'
		on_zero ./oxicuda/compute -run Conformance -skip 'Conformance/./bfloat16'
		;;
	webgpu)
		scripts/tools.sh vulkan wgpu
		GALLIVM_PERF=nopt on webgpu "${core_suites[@]}" "${library_suites[@]}"
		;;
	onnx)
		scripts/tools.sh onnx
		echo "== ONNX's node cases"
		OXICUDA_DEVICE=emu OXICUDA_ONNX_CASES=1 go test -tags full -vet=off -count=1 ./oxicuda/onnx -run NodeCases -v |
			grep -vE '^ *(=== |--- (PASS|SKIP))|refused: '
		;;
	mpi)
		scripts/tools.sh mpich openmpi openmpi-old
		echo "== MPI"
		OXICUDA_DEVICE=emu OXICUDA_TEST_MPI=tools go test -tags full -vet=off -count=1 -p 1 ./oxicuda/collective/... ./oxicuda/examples/cluster -run MPI
		;;
	browser)
		echo "== Chromium"
		go test -tags full -vet=off -run InBrowser ./backend/... ./oxicuda/examples/...
		;;
	*) die "no suite is called $name" ;;
	esac
done
