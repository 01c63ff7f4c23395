#!/bin/sh
# Prints the folder that holds libshim.so and the headers that it compiles kernels with.
# It is in the checkout's .tools, and is built when the sources have changed.
set -eu
from=$(cd "$(dirname "$0")" && pwd)
home=${from%/backend/*}/.tools/shim
version=$(cat "$from"/* | cksum | cut -d ' ' -f 1)
dir=$home/$version

if [ ! -d "$dir" ]; then
	mkdir -p "$home"
	work=$(mktemp -d "$home/build.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work/$version/kernels"
	cp "$from"/*.h "$from/metal_stdlib" "$work/$version"
	g++ -std=c++17 -O2 -shared -fPIC -fcf-protection=none -fno-exceptions -ffp-contract=off -Wall -Werror \
		-Wl,-soname,libshim.so -o "$work/$version/libshim.so" "$from"/*.cc -Wl,--no-as-needed -lm -lgcc_s -ldl -pthread
	mv "$work/$version" "$home" 2>/dev/null || [ -d "$dir" ] # another process may have been first
fi

# Other versions, and compiled kernels, last a day.
find "$home" "$dir/kernels" -mindepth 1 -maxdepth 1 ! -name "$version" -mtime +0 -exec rm -rf {} + 2>/dev/null || true
echo "$dir"
