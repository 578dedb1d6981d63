#!/bin/sh
# Installs terret @VERSION@ on Linux or macOS, if the download has the sum that it had at the release.
#
#   TERRET_INSTALL_DIR    where the program goes, instead of ~/.local/bin
#   TERRET_DOWNLOAD_URL   a mirror of the release's files
set -eu

fail() {
  echo "error: $1" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

# Nothing runs before the last line, so a script that is cut short in a pipe does nothing.
main() {
  url=${TERRET_DOWNLOAD_URL:-@URL@} folder=${TERRET_INSTALL_DIR:-$HOME/.local/bin}
  case $(uname -sm) in
    'Linux x86_64') platform=Linux-X64 wanted=@Linux-X64@ ;;
    'Linux aarch64' | 'Linux arm64') platform=Linux-ARM64 wanted=@Linux-ARM64@ ;;
    'Darwin x86_64') platform=macOS-X64 wanted=@macOS-X64@ ;;
    'Darwin arm64') platform=macOS-ARM64 wanted=@macOS-ARM64@ ;;
    *) fail "this script has no program for $(uname -sm); on Windows use install.ps1, and elsewhere Cargo" ;;
  esac
  url=$url/terret-$platform.tar.gz

  # Beside its place, the new program replaces one that is running in a single step.
  mkdir -p "$folder"
  scratch=$(mktemp -d "$folder/.terret.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM
  archive=$scratch/archive

  if has curl; then
    curl -fsSL -o "$archive" "$url" || fail "cannot download $url"
  elif has wget; then
    wget -q -O "$archive" "$url" || fail "cannot download $url"
  else
    fail "the download needs curl or wget"
  fi

  if has sha256sum; then
    found=$(sha256sum <"$archive")
  elif has shasum; then
    found=$(shasum -a 256 <"$archive")
  else
    fail "checking the download needs sha256sum or shasum"
  fi
  [ "${found%% *}" = "$wanted" ] || fail "$url has the wrong SHA-256 sum, so nothing was installed"

  tar -xzof "$archive" -C "$scratch" terret
  mv -f "$scratch/terret" "$folder/"
  echo "Installed terret @VERSION@ in $folder"
  case :$PATH: in
    *:"$folder":*) ;;
    *) echo "Add that folder to PATH." ;;
  esac
}

main
