#!/usr/bin/env bash
# Builds one wheel for every x86-64 system with glibc 2.28 or later. Needs micromamba. usage: build-wheel.sh [DIRECTORY]
set -euo pipefail
output=$(realpath --canonicalize-missing "${1:-$(dirname "$0")/../build-wheel}")
source "$(dirname "$0")/lib.sh"

toolchain=$PORTABLE_TOOLCHAIN
tools=$DOWNLOADS/wheel-tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# bundle SONAME PACKAGE: the command needs it, and a system need not have it.
bundle() {
    local licences=$tree/share/doc/ulmt/bundled/$2 extracted
    extracted=$(python3 -c 'import json, sys; print(json.load(open(sys.argv[1]))["extracted_package_dir"])' \
        "$toolchain/conda-meta/$2"-[0-9]*.json)
    mkdir -p "$tree/libexec/ulmt" "$licences"
    cp --dereference "$toolchain/lib/$1" "$tree/libexec/ulmt"
    cp --recursive "$extracted"/info/licenses/* "$licences" || die "$2 has no licence text; delete $toolchain, and run again"
    basename "$extracted" >"$licences/conda-forge-package"
}

check_glibc_versions() {
    local newest
    newest=$(find "$scratch/tree" -type f \( -name 'lib*.so*' -o -name ulmt \) -exec readelf --version-info --wide {} + |
        grep -oP 'Name: GLIBC_\K[0-9.]+(?= +Flags)' | sort --version-sort | tail -n 1)
    printf '%s\n' "$newest" "$OLDEST_GLIBC" | sort --version-sort --check=quiet || die "the wheel needs glibc $newest"
}

need_portable_toolchain
need_python_packages "$tools" wheel==0.45.1

say "Building against glibc $OLDEST_GLIBC"
CC=$toolchain/bin/$CONDA_TARGET-gcc quietly "$tools/bin/pip" wheel --no-deps --wheel-dir "$scratch" \
    --config-settings="cmake.define.CMAKE_PREFIX_PATH=$toolchain" .
quietly "$tools/bin/wheel" unpack --dest "$scratch/tree" "$scratch"/*.whl
tree=$(echo "$scratch"/tree/*/*.data/data)

bundle libelf.so.1 elfutils
bundle libdw.so.1 elfutils
bundle liblzma.so.5 liblzma
bundle libbz2.so.1.0 bzip2
bundle libjansson.so.4 jansson
bundle libz.so.1 libzlib
bundle libzstd.so.1 zstd
# The compiler records its own directory in all that it links. Only setting another erases the text.
for library in "$tree"/lib/libulmt.so* "$scratch"/tree/*/ulmt/libulmt.so.1; do
    "$toolchain/bin/patchelf" --set-rpath '' "$library"
    "$toolchain/bin/patchelf" --remove-rpath "$library"
done
# shellcheck disable=SC2016 # the loader expands it
"$toolchain/bin/patchelf" --set-rpath '$ORIGIN/../libexec/ulmt' "$tree/bin/ulmt"
check_glibc_versions

mkdir -p "$output" "$scratch/packed"
quietly "$tools/bin/wheel" pack --dest-dir "$scratch/packed" "$scratch"/tree/*
name=$("$tools/bin/wheel" tags --platform-tag "manylinux_${OLDEST_GLIBC/./_}_x86_64" "$scratch"/packed/*.whl)
mv "$scratch/packed/$name" "$output"
say "Wrote $output/$name"
