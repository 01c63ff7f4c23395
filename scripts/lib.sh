# Shared by the scripts, which source it. It moves to the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

root=$PWD
prefix=github.com/oxicuda-go/oxicuda
version=$(cat VERSION)

# core names the modules that every library builds on.
core=(internal ptx backend driver memory launch autotune)

# conformance names the packages whose tests show that a device works.
conformance=(driver memory launch launch/kerneltest oxicuda/compute)

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# modules prints the folder of every module.
modules() {
	local file
	for file in */go.mod; do echo "${file%/go.mod}"; done
}

# released prints the folders of the modules that users import.
released() {
	modules | grep -vxE 'bench|scripts'
}

# libraries prints the folders of the libraries.
libraries() {
	released | grep -vxF "$(printf '%s\n' "${core[@]}" oxicuda)"
}

# umbrella_tags prints the build tags of package oxicuda.
umbrella_tags() {
	sed -n 's|^//go:build ||p' oxicuda/*.go | grep -oE '[a-z_]+' | sort -u
}

# packages_of prints a package pattern for each folder that it reads.
packages_of() {
	sed 's|.*|./&/...|'
}

# use_flags [NAME] makes the go tool use the flags of that name in goflags.sh.
use_flags() {
	GOFLAGS=$("$root/scripts/goflags.sh" "$@")
	export GOFLAGS
}

# for_target OS/ARCH COMMAND... runs a command with the go tool set to that target.
# Where no test runs, the code need not be optimised.
for_target() (
	case $1 in
	"$(go env GOHOSTOS)/$(go env GOHOSTARCH)" | js/wasm) use_flags test ;;
	*) use_flags unoptimised ;;
	esac
	GOOS=${1%/*} GOARCH=${1#*/} "${@:2}"
)

# particular TAGS FIELDS PATTERN... prints a pattern for each package whose files, under those tags and on
# the go tool's target, differ from the host's under the tag full. FIELDS is a template that lists files.
particular() {
	local list=(go list -f "{{.Dir}}	$2")
	comm -13 <(GOOS='' GOARCH='' "${list[@]}" -tags full "${@:3}" | sort) <("${list[@]}" -tags "$1" "${@:3}" | sort) |
		sed "s|	.*||; s|^$root|.|"
}

# make_tmp sets tmp to a folder that is removed when the script ends.
make_tmp() {
	tmp=$(mktemp -d)
	trap 'rm -rf "$tmp"' EXIT
}

# link_once makes the go tool keep the programs that it links in tmp, unless a caller has it keep them.
link_once() {
	GOFLAGS=$(go env GOFLAGS)
	[[ $GOFLAGS == *-toolexec* ]] || GOFLAGS+=" '-toolexec=\"$root/scripts/link-once.sh\" \"$tmp/linked\"'"
	export GOFLAGS
}
