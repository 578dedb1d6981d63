"""The install scripts and the formula of a release take its archives, and no others, from a loopback server."""

import functools
import hashlib
import re
import shutil
import sys
import threading
from collections.abc import Callable, Mapping
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import CompletedProcess

from common import REPOSITORY, TERRET, equal, expect, run, run_parts, scratch, terret, write

UNAMES = {
    "Linux-X64": "Linux x86_64",
    "Linux-ARM64": "Linux aarch64",
    "macOS-X64": "Darwin x86_64",
    "macOS-ARM64": "Darwin arm64",
}
Install = Callable[[Mapping[str, str]], CompletedProcess[str]]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object, **__: object) -> None:
        pass


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not on PATH")


def pack(release: Path, platform: str, content: bytes) -> None:
    folder, name = scratch(), "terret.exe" if platform.startswith("Windows") else "terret"
    (folder / name).write_bytes(content)
    (folder / name).chmod(0o755)
    archive = release / f"terret-{platform}.tar.gz"
    run("tar", "-cf", archive, "-I", "gzip -1", name, "-C", REPOSITORY, "LICENSE", cwd=folder)


def published() -> tuple[Path, str]:
    """The folder and address of a release in which each platform's program holds that platform's name."""
    site = scratch("site")
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=str(site)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    homepage = f"http://127.0.0.1:{server.server_port}"
    place = "releases/download/v" + terret("--version", cwd=site).stdout.split()[1]
    (site / place).mkdir(parents=True)
    for platform in (*UNAMES, "Windows-X64"):
        pack(site / place, platform, platform.encode())
    run(sys.executable, REPOSITORY / "packaging/finish.py", site / place, homepage, cwd=site)
    return site / place, f"{homepage}/{place}"


def contents(folder: Path) -> dict[str, bytes | None]:
    return {path.name: path.read_bytes() if path.is_file() else None for path in folder.glob("*")}


def holds_to_its_sum(way: str, release: Path, url: str, platform: str, name: str, install: Install) -> None:
    """Install, install again, and then offer an archive that is well formed but another."""
    home = scratch("a home")
    env, folder, wanted = {"HOME": str(home)}, home / ".local/bin", {name: platform.encode()}
    for time in ("first", "second"):
        done = install(env)
        expect(done.returncode == 0 and contents(folder) == wanted, f"{way}: installs a {time} time", done)

    mirror, elsewhere = release.with_name("mirror"), home / "other [folder]"
    mirror.mkdir(exist_ok=True)
    archive = Path(shutil.copy(release / f"terret-{platform}.tar.gz", mirror))
    env["TERRET_DOWNLOAD_URL"] = url.rpartition("/")[0] + "/mirror"
    done = install({**env, "TERRET_INSTALL_DIR": str(elsewhere)})
    expect(contents(elsewhere) == wanted and "PATH" in done.stdout, f"{way}: takes a mirror and a folder", done)

    pack(mirror, platform, b"tampered")
    done = install(env)
    refused = done.returncode != 0 and "SHA-256" in done.stderr
    expect(refused and contents(folder) == wanted, f"{way}: refuses another archive, and keeps the old program", done)
    archive.unlink()
    done = install(env)
    expect(done.returncode != 0 and contents(folder) == wanted, f"{way}: fails where there is no archive", done)


def piped_to_sh(release: Path, uname: str, *tools: str) -> Install:
    """Runs install.sh on a system that calls itself `uname`, and has these tools beside the plainest."""
    path = scratch("path")
    write(path, {"uname": f"#!/bin/sh\necho {uname}\n"})
    for tool in ("mkdir", "mktemp", "rm", "mv", "tar", "gzip", *tools):
        (path / tool).symlink_to(program(tool))
    script = (release / "install.sh").read_text()
    return lambda env: run("/bin/sh", cwd=path, env={**env, "PATH": str(path)}, stdin=script, code=None)


def sh() -> None:
    release, url = published()
    for platform, uname in UNAMES.items():
        tools = ("wget" if platform == "Linux-ARM64" else "curl", "shasum" if "macOS" in platform else "sha256sum")
        way = f"sh as {uname} with {' and '.join(tools)}"
        holds_to_its_sum(way, release, url, platform, "terret", piped_to_sh(release, uname, *tools))
    for uname, reason in (("Linux x86_64", "sha256sum"), ("Plan9 mips", "Cargo")):
        folder = scratch()
        done = piped_to_sh(release, uname, "curl")({"TERRET_INSTALL_DIR": str(folder)})
        stopped = done.returncode == 1 and reason in done.stderr and not contents(folder)
        expect(stopped, f"sh as {uname} with curl alone: installs nothing", done)

    pack(release, "Linux-X64", TERRET.read_bytes())
    run(sys.executable, REPOSITORY / "packaging/finish.py", release, url.split("/releases")[0], cwd=release)
    folder = scratch()
    run("sh", release / "install.sh", cwd=folder, env={"TERRET_INSTALL_DIR": str(folder)})
    done = run(folder / "terret", "init", "demo", "--example", cwd=folder, code=None)
    expect(done.returncode == 0, "sh: the real program runs once it is installed", done)


def powershell() -> None:
    release, url = published()
    command = (program("pwsh"), "-NoProfile", "-Command", f"Invoke-RestMethod {url}/install.ps1 | Invoke-Expression")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}

    def install(env: Mapping[str, str]) -> CompletedProcess[str]:
        return run(*command, cwd=release, env={**env, **quiet}, code=None)

    holds_to_its_sum("PowerShell", release, url, "Windows-X64", "terret.exe", install)


def formula() -> None:
    release, url = published()
    done = run(program("ruby"), "-c", "terret.rb", cwd=release, code=None)
    expect(done.returncode == 0, "the formula is Ruby", done)
    found = dict(re.findall(r'url "(.*)"\s+sha256 "(.*)"', (release / "terret.rb").read_text()))
    archives = [release / f"terret-{platform}.tar.gz" for platform in UNAMES]
    wanted = {f"{url}/{archive.name}": hashlib.sha256(archive.read_bytes()).hexdigest() for archive in archives}
    equal(found, wanted, "the formula has each archive's address and sum")
    listed = run("sha256sum", "-c", "SHA256SUMS", cwd=release).stdout.count(": OK")
    equal(listed, len(contents(release)) - 1, "SHA256SUMS has every other file")


run_parts(sh, powershell, formula)
