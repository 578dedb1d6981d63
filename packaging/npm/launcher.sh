#!/bin/sh
# Stands in for the program where install scripts are switched off. Otherwise install.mjs has replaced this file.
case $(uname -sm) in
  "Linux x86_64") package=terret-linux-x64 ;;
  "Linux aarch64") package=terret-linux-arm64 ;;
  "Darwin x86_64") package=terret-darwin-x64 ;;
  "Darwin arm64") package=terret-darwin-arm64 ;;
  *) package=terret-win32-x64 ;;
esac
folder=$(readlink -f "$0")
while [ "$folder" != "${folder%/*}" ]; do
  folder=${folder%/*}
  for program in "$folder/node_modules/$package/bin/"terret*; do
    [ -x "$program" ] && exec "$program" "$@"
  done
done
echo "terret: the package $package is not installed; install terret again, with its optional dependencies" >&2
exit 127
