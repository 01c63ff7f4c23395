#!/bin/sh
# Builds libshim.so in a folder, and puts beside it the headers that it compiles kernels with.
# Usage: build.sh DIR
set -eu
from=$(dirname "$0")
rm -rf "$1/kernels"
mkdir -p "$1/kernels"
cp "$from"/*.h "$from/metal_stdlib" "$1"
g++ -std=c++17 -O2 -shared -fPIC -fcf-protection=none -fno-exceptions -ffp-contract=off -Wall -Werror \
	-Wl,-soname,libshim.so -o "$1/libshim.so" "$from"/*.cc -Wl,--no-as-needed -lm -lgcc_s -ldl -pthread
