#!/usr/bin/env bash
# Builds the tests that can use a device, and the commands, into gpu-bundle.tar.xz, for
# scripts/gpu-test.sh to run on a machine without Go. GOOS and GOARCH apply.
# Usage: gpu-bundle.sh [PART...]. A part is a module's folder, a package pattern, "core",
# "libraries", "conformance", or "public", the default, which is the packages that users import.
source "$(dirname "$0")/lib.sh"
make_tmp

bundle=gpu-bundle.tar.xz
limit=$((60 << 20))
export CGO_ENABLED=0 GOFLAGS="$(go env GOFLAGS) -tags=full -buildvcs=false -ldflags=-s" prefix tmp

# patterns_of PART prints the part's package patterns.
patterns_of() {
	case $1 in
	core) printf '%s\n' "${core[@]}" | packages_of ;;
	libraries) libraries | packages_of ;;
	public) go list $(released | packages_of) | grep -vE '/(internal|examples)(/|$)' ;;
	conformance) printf './%s\n' "${conformance[@]}" ;;
	*/*) echo "$1" ;;
	*)
		[ -f "$1/go.mod" ] || die "no part is called $1; name public, core, libraries, conformance, a module or a package"
		packages_of <<<"$1"
		;;
	esac
}

[ $# -gt 0 ] || set -- public
patterns=$(for part; do patterns_of "$part"; done)

use_flags optimised
go build -o "$tmp/bin/" ./oxicuda/cmd/... ./bench/...

use_flags test
# A test binary that links no device would do there just what it does here.
tested=$(go list -test -f '{{if eq .Name "main"}}{{.ImportPath}} {{join .Deps " "}}{{end}}' $patterns |
	grep -E "^[^ ]*\.test .*$prefix/(driver|backend/(levelzero|rocm|vulkan|webgpu))" | sed 's/\.test .*//') || die "no test in $* uses a device"
# Compile in one go, so that the commands that link do not each compile what they share.
go list -test -export $tested >/dev/null
xargs -P "$(getconf _NPROCESSORS_ONLN)" -I {} \
	bash -c 'go test -c -vet=off -o "$tmp/tests/${0#"$prefix"/}/pkg.test" "$0"' {} <<<"$tested"

# The binaries share most of their code, which delta takes out; it comes along, to put
# that back. Sorting puts the most alike side by side.
go build -o "$tmp/delta" ./scripts/cmd/delta
(cd "$tmp" && find tests bin -type f | sort | tar -cf - -T -) |
	GOOS='' GOARCH='' go run ./scripts/cmd/delta >"$tmp/programs.delta"
tar -C "$tmp" -cf - delta programs.delta |
	xz --threads=0 --block-size=64MiB --lzma2=preset=3,dict=32MiB,pb=0 >"$tmp/$bundle"
size=$(wc -c <"$tmp/$bundle")
[ "$size" -le "$limit" ] || die "the bundle has $((size >> 20)) MiB, over its limit of $((limit >> 20)); name fewer parts"
mv "$tmp/$bundle" "$bundle"
echo "$bundle: $(find "$tmp/tests" -name pkg.test | wc -l) test binaries, $((size >> 20)) MiB"
