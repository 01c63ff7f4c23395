#!/bin/sh
# Prints a value for GOFLAGS that makes builds quick. As GOFLAGS, it also reaches the
# linter and the tests that run the go tool, so that they all share one build cache.
# Usage: goflags.sh [test|race|optimised|unoptimised]
set -eu
prefix=github.com/oxicuda-go/oxicuda

# gcflags PATTERN [FLAG...] overrides what came before for the packages that match.
# Its own flags leave the code as it is: the compiler collects no garbage below
# 800 MiB, and takes one thread, as the go tool already runs a compiler on each core.
gcflags() {
	pattern=$1
	shift
	printf " '-gcflags=%s=-dwarf=false -d=gcstart=800 -c=1%s'" "$pattern" "${*:+ $*}"
}

printf %s "$(go env GOFLAGS)"
case ${1:-test} in
test | race)
	# Inlining makes generic code much slower to compile, and gains nothing where
	# kernels are built. It stays in the emulator and on the path of a launch.
	gcflags all
	gcflags $prefix/... -l
	for packages in internal/... backend/... driver/... memory launch; do gcflags $prefix/$packages; done
	if [ "${1:-}" = race ]; then
		# A package that the detector watches is slower to compile, and the libraries' insides mostly
		# build kernels. Their atomics must stay calls, which it sees, or it reports false races:
		# the linker may give their copy of generic code to every package.
		for library in primitives rand blas fft sparse dnn solver; do
			gcflags $prefix/$library/internal/... -l -race=false -d=ssa/intrinsics/off
		done
		# These hold what goroutines share.
		for package in blas/internal/kernel fft/internal/pass sparse/internal/multiply sparse/internal/store; do
			gcflags $prefix/$package -l
		done
	fi
	;;
optimised) gcflags all ;;         # for what is timed
unoptimised) gcflags all -N -l ;; # for what is built only to be checked
*) echo "${0##*/}: no flags are called $1" >&2 && exit 2 ;;
esac
echo
