#!/bin/bash
# git.sh FOLDER: builds Debian's source of git for Windows. conda-forge has only the MSYS port, which wine cannot fork.
set -euo pipefail
installed=$1 host=x86_64-w64-mingw32 work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p lists/partial sources
sed 's/^Types: .*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >sources/debian.sources
apt=(apt-get -qq -o Dir::Cache="$work" -o Dir::State::Lists="$work/lists" -o Dir::Etc::SourceParts="$work/sources")
"${apt[@]}" -o Dir::Etc::SourceList=/dev/null update
"${apt[@]}" -o Dir::Etc::SourceList=/dev/null source --download-only git
tar --extract --strip-components=1 --file git_*.orig.tar.xz

# mingw-w64 names its headers in lower case.
sed -i -E 's/^#include <[A-Za-z0-9]+\.h>/\L&/' wrapper.c compat/win32/*.c
make --silent --jobs=2 git.exe uname_S=MINGW uname_R=3 MSYSTEM=MINGW64 CC=$host-gcc AR=$host-ar RC="$host-windres -O coff" \
  CFLAGS=-w LDFLAGS=-static {USE_LIBPCRE,NEEDS_LIBICONV,HAVE_LIBCHARSET_H}= NO_{CURL,EXPAT,GETTEXT,ICONV,OPENSSL,PERL}=1

# The layout of Git for Windows.
mkdir -p "$installed"/{tmp,mingw64/bin,mingw64/share/git-core/templates/{hooks,info}}
cp templates/info--exclude "$installed/mingw64/share/git-core/templates/info/exclude"
for name in git git-upload-pack git-receive-pack; do cp git.exe "$installed/mingw64/bin/$name.exe"; done
