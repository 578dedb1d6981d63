"""Windows programs under wine, in a prefix of their own. Under wine, deleting a Unix link deletes its target."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import common

RIG = Path(os.environ.get("TOOLS", "$TOOLS")) / "windows"
BUILT = RIG / "target/x86_64-pc-windows-msvc/debug"
PREFIX = RIG / "home/.wine"
# What is on PATH after a usual install of Git, and what is not.
GIT, SH = (RIG.parent / "windows-git/Library" / folder for folder in ("mingw64/bin", "usr/bin"))


def path(*places: Path) -> str:
    """These places as Windows spells them, with `;` between."""
    drive = PREFIX / "drive_c"
    names = (f"C:/{it.relative_to(drive)}" if it.is_relative_to(drive) else f"Z:{it}" for it in places)
    return ";".join(names).replace("/", "\\")


@functools.cache
def environment() -> dict[str, str]:
    """Starts wine, which then stays up until the check ends."""
    env = {**common.environment(PREFIX.parent), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml="}
    quietly = functools.partial(
        subprocess.run, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    PREFIX.mkdir(parents=True, exist_ok=True)
    quietly(["wineserver", "--persistent"], check=True)
    atexit.register(quietly, ["wineserver", "--kill"], check=False)
    quietly(["wine", "winecfg", "-v", "win10"], check=True)
    # Rust takes random numbers from a function that wine 8 lacks. An older one does the same.
    library = common.scratch() / "bcryptprimitives.dll"
    export = "/export:ProcessPrng=advapi32.SystemFunction036"
    common.run("x86_64-w64-mingw32-as", "-o", "empty.o", cwd=library.parent)
    common.run("lld-link", "/dll", "/noentry", export, f"/out:{library.name}", "empty.o", cwd=library.parent)
    shutil.copy(library, PREFIX / "drive_c/windows/system32")
    return env


def scratch() -> Path:
    """A new empty folder on drive C, removed when the check ends."""
    environment()
    folder = Path(tempfile.mkdtemp(prefix="a folder ", dir=PREFIX / "drive_c"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def run(
    *argv: str | Path,
    cwd: Path,
    on_path: tuple[Path, ...] = (BUILT, GIT),
    env: Mapping[str, str] | None = None,
    stdin: str = "",
) -> subprocess.CompletedProcess[str]:
    """Run a Windows program. Its streams are files, since git crashes on a Unix pipe."""
    variables = {**environment(), "WINEPATH": path(*on_path), **(env or {})}
    given, out, err = (common.scratch() / name for name in ("in", "out", "err"))
    given.write_text(stdin)
    with given.open() as first, out.open("w") as second, err.open("w") as third:
        code = subprocess.call(["wine", *argv], cwd=cwd, env=variables, stdin=first, stdout=second, stderr=third)
    return subprocess.CompletedProcess(argv, code, out.read_text(errors="replace"), err.read_text(errors="replace"))
