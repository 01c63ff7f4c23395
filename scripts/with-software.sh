#!/usr/bin/env bash
# Runs a command with lavapipe as its only Vulkan driver, and with the loader, the
# validation layer and wgpu-native that `make tools` installed.
# Usage: with-software.sh COMMAND [ARGUMENT...]
set -euo pipefail
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools

export OXICUDA_LIBVULKAN=$tools/vulkan/lib/libvulkan.so.1 OXICUDA_LIBWGPU=$tools/wgpu/lib/libwgpu_native.so
for library in "$OXICUDA_LIBVULKAN" "$OXICUDA_LIBWGPU"; do
	[ -f "$library" ] || { echo "${0##*/}: $library is missing; run \`make tools\`" >&2 && exit 1; }
done
VK_DRIVER_FILES=$(echo "$tools"/vulkan/share/vulkan/icd.d/lvp_icd*.json)
export VK_DRIVER_FILES VK_LAYER_PATH=$tools/vulkan/share/vulkan/explicit_layer.d

# wgpu-native asks for the loader by name. A folder with nothing else in it keeps
# conda's other libraries from replacing the system's.
mkdir -p "$tools/vulkan/loader"
ln -sf "$OXICUDA_LIBVULKAN" "$tools/vulkan/loader/"
export LD_LIBRARY_PATH=$tools/vulkan/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
exec "$@"
