#!/bin/sh
# Compiles the stand-in for Metal.
# Usage: build.sh SHIM_FOLDER OUTPUT, where the folder is the one that the shim's build.sh prints.
set -eu
exec cc -shared -fPIC -pthread -Wall -o "$2" "$(dirname "$0")/metal.c" -I"$1" -L"$1" -Wl,-rpath,"$1" -lshim
