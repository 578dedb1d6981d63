#!/bin/bash
# cargo.sh COMMAND [ARGUMENT…]: cargo for the release's Windows target, with lld and mingw-w64 in place of Microsoft's tools.
set -euo pipefail
rig=$TOOLS/windows mingw=/usr/x86_64-w64-mingw32/lib gcc=x86_64-w64-mingw32-gcc

mkdir -p "$rig/lib"
for library in "$mingw"/lib*.a; do
  name=${library##*/lib}
  [ -e "$rig/lib/${name%.a}.lib" ] || ln -s "$library" "$rig/lib/${name%.a}.lib"
done
ln -sf "$mingw/libmingwex.a" "$rig/lib/legacy_stdio_definitions.lib"

link=(-lldmingw /debug:none /entry:mainCRTStartup "/libpath:$rig/lib" "$mingw/crt2.o")
link+=("$($gcc -print-file-name=crtbegin.o)" "$($gcc -print-file-name=crtend.o)" "$($gcc -print-libgcc-file-name)")
link+=("$mingw"/lib{mingw32,mingwex,msvcrt,kernel32,ucrtbase}.a)
# Microsoft's start-up code defines these. Only the first is called; the others just need an address.
link+=(/alternatename:__chkstk=___chkstk_ms /alternatename:{_fltused,__image_base__,'??_7type_info@@6B@'}'=__ImageBase')

export PATH=$TOOLS/windows-rust/bin:$PATH CARGO_TARGET_DIR=$rig/target CARGO_BUILD_BUILD_DIR=$rig/target
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=lld-link CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS=${link[*]/#/-Clink-arg=}
export CC_x86_64_pc_windows_msvc=$gcc AR_x86_64_pc_windows_msvc="lld-link /lib"
# Wine maps such a file, where it would read any other whole at each start.
export LINK=/filealign:4096
exec cargo "$1" --locked --target x86_64-pc-windows-msvc "${@:2}"
