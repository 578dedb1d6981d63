#!/bin/bash
# Builds one platform's part of a release: the wheel, the archive, and the bare program for npm.
#
#   [PROFILE=dist] bash packaging/build.sh TARGET OUT
#
# It needs maturin, and for Linux also Zig (the Python package `ziglang`), which brings musl and a linker.
set -euo pipefail
target=$1 profile=${PROFILE:-dist} program=terret flags=()
mkdir -p "$2"
out=$(cd "$2" && pwd)
cd "$(dirname "$0")/.."

# An archive is named as GitHub's runners name their system and processor.
case $target in
  x86_64-unknown-linux-musl) archive=Linux-X64 npm=linux-x64 ;;
  aarch64-unknown-linux-musl) archive=Linux-ARM64 npm=linux-arm64 ;;
  x86_64-apple-darwin) archive=macOS-X64 npm=darwin-x64 ;;
  aarch64-apple-darwin) archive=macOS-ARM64 npm=darwin-arm64 ;;
  x86_64-pc-windows-msvc) archive=Windows-X64 npm=win32-x64 program=terret.exe ;;
  *) echo "no release is made for $target" >&2 && exit 2 ;;
esac

# A static program runs on every Linux, so its wheel carries both tags.
[[ $target != *-musl ]] || flags=(--zig --compatibility manylinux_2_17 musllinux_1_1)
maturin build --profile "$profile" --target "$target" --out "$out" ${flags[@]+"${flags[@]}"}

[ "$profile" != dev ] || profile=debug
built=${CARGO_TARGET_DIR:-target}/$target/$profile
tar -czf "$out/terret-$archive.tar.gz" LICENSE -C "$built" "$program"
cp "$built/$program" "$out/program-$npm"
