#!/usr/bin/env bash
# Uses dist/, and then a git repository, as a user would: outside the workspace, with an empty module cache.
source "$(dirname "$0")/lib.sh"
make_tmp
use_flags
export CGO_ENABLED=0

# sources TAGS PATTERN... prints what a build would compile: each package, with its version and its files.
sources() {
	go list -deps -tags "$1" -f '{{if .Module}}{{.ImportPath}} {{or .Module.Version "'"$version"'"}} {{.GoFiles}} {{.SFiles}} {{.EmbedFiles}}{{end}}' "${@:2}" |
		sed '/^$/d' | sort
}

# same_as_workspace TAGS PATTERN... proves that a user can build those packages, without the minutes that it would take.
same_as_workspace() {
	(cd "$root" && GOWORK='' GOMODCACHE=$usual_cache sources "$@") >"$tmp/ours"
	sources "$@" | diff "$tmp/ours" - || die "with -tags '$1', a user of ${*:2} builds other code than the workspace does"
}

# new_user MODULE enters a new module, which requires that one alone.
new_user() {
	cd "$(mktemp -d "$tmp/user.XXXX")"
	quietly go mod init example.com/user
	quietly go get "$prefix/$1/...@$version"
}

quietly() { "$@" >"$tmp/log" 2>&1 || die "$*: $(cat "$tmp/log")"; }

all=$(released)
tags=$(umbrella_tags)

# A module cache would keep this build of the version for good, so use a new
# one, fed from the usual one.
usual_cache=$(go env GOMODCACHE)
others="file://$usual_cache/cache/download,$(go env GOPROXY)"
export GOPROXY="file://$root/dist,$others" GONOSUMDB=$prefix GOMODCACHE=$tmp/cache GOFLAGS="$GOFLAGS -modcacherw" GOBIN=$tmp/bin GOWORK=off
export OXICUDA_TUNING_DIR=$tmp/tuning

for module in $all; do
	echo "$module alone"
	new_user "$module"
	same_as_workspace '' "$prefix/$module/..."
done

# Tidying looks at every tag, so the user may choose one later.
echo "the umbrella under each tag"
new_user oxicuda
echo "package user; import _ \"$prefix/oxicuda\"" >user.go
quietly go mod tidy
for tag in $tags nodynlib; do quietly go list -deps -tags "$tag" .; done
same_as_workspace full "$prefix/oxicuda"

echo "a first program"
cp -R "$root/scripts/testdata/example" "$tmp/example"
cd "$tmp/example"
quietly go mod init example.com/example
quietly go mod tidy

go build -o dynamic .
./dynamic | diff want.txt - || die "the example printed the wrong result"

go build -tags nodynlib -o static .
./static | diff want.txt - || die "the example printed the wrong result under nodynlib"
if [ "$(go env GOOS)" = linux ]; then
	ldd dynamic >/dev/null || die "ldd does not recognise a dynamic binary, so it cannot vouch for a static one"
	! ldd static >/dev/null 2>&1 || die "the nodynlib binary is not static"
fi

echo "the command"
go install "$prefix/oxicuda/cmd/oxicuda@$version"
"$GOBIN/oxicuda" --version | grep -F "$version" || die "the installed command does not know its version"
"$GOBIN/oxicuda" info

# If git serves the same bytes, all of that holds for it too.
echo "a git URL"
checksums() { go mod download -json $(printf "$prefix/%s@$version " $all) | grep -oE '"(Path|Sum|GoModSum|Error)": ".*"'; }
cd "$tmp"
checksums >from-dist
git init --quiet --bare repository
in_repository() { git --git-dir "$tmp/repository" --work-tree "$root" -c user.name=check -c user.email=check@example.com "$@"; }
in_repository add --all "$root"
commit=$(in_repository commit-tree -m "$version" "$(in_repository write-tree)")
for module in $all; do in_repository update-ref "refs/tags/$module/$version" "$commit"; done
export GOPRIVATE=$prefix GOMODCACHE=$tmp/git-cache GOPROXY=$others GIT_ALLOW_PROTOCOL=file
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$tmp/repository.insteadOf" GIT_CONFIG_VALUE_0="https://$prefix"
checksums | diff from-dist - || die "git serves other files than dist/ holds; run \`make dist\`, and look for ignored files in the modules"
