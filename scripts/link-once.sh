#!/bin/sh
# Runs a tool of Go's, as its -toolexec, and keeps what the linker makes in a folder.
# `go test` would otherwise link each test again for each device.
# Usage: link-once.sh FOLDER TOOL [ARGUMENT...]
set -eu
folder=$1
shift
[ "${1##*/}" = link ] || exec "$@"

# The build ID is a hash of all that goes into the program.
output='' id='' previous=''
for argument; do
	[ "$previous" != -o ] || output=$argument
	case $argument in -buildid=*) id=$(echo "${argument#*=}" | tr / .) ;; esac
	previous=$argument
done
[ -n "$output" ] && [ -n "$id" ] || exec "$@"

[ ! -f "$folder/$id" ] || exec cp "$folder/$id" "$output"
"$@"
mkdir -p "$folder"
cp "$output" "$folder/$id.$$"
mv "$folder/$id.$$" "$folder/$id"
