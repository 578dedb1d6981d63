"""The static programs in the archives of $RELEASE print and write what a glibc build of the same source does."""

import os
import platform
import zipfile
from pathlib import Path

from common import CORPUS, TERRET, equal, expect, finish, run, scratch, snapshot, write

RELEASE = Path(os.environ["RELEASE"])
PROCESSORS = {"x86_64": "X64", "aarch64": "ARM64"}
REPOSITORIES = ("cline+cline", "getsentry+sentry-cocoa")
GUARD = {
    ".terret/hooks/refuse/hook.toml": 'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "./refuse.sh"\n',
    ".terret/hooks/refuse/refuse.sh": "#!/bin/sh\necho no >&2\nexit 2\n",
}
# Between them these start threads and programs, lock, rename, read git and use SQLite, each with its exit code.
STEPS = [
    ("example", "init --example", 0),
    ("example", "check", 0),
    ("example", "hook test refuse --command ls", 0),
    ("example", "clean", 0),
    ("example", "check", 1),
    ("example", "undo", 0),
    ("example", "diff --base HEAD", 0),
    *((name, words, 0) for name in REPOSITORIES for words in ("init --clients claude,codex,cursor", "check", "cost")),
    ("okf-sample", "kb search revenue .", 0),
]
# Reports name folders, so every program works in the same one.
PLACE = scratch("place") / "work"


def outcome(*program: str | Path) -> tuple[list[tuple[int, str]], dict[str, dict[str, tuple[int, bytes]]]]:
    """Each step's exit code and output, and the projects' files after the last."""
    folders = {name: PLACE / name for name, *_ in STEPS}
    for name, folder in folders.items():
        folder.mkdir(parents=True)
        run("git", "init", "--quiet", cwd=folder)
        run("git", "commit", "--quiet", "--allow-empty", "--message", "start", cwd=folder)
        if name != "example":
            run("tar", "-xzf", CORPUS / f"{name}.tar.gz", cwd=folder)
    said = []
    for number, (name, words, _) in enumerate(STEPS):
        if number == 2:
            write(folders[name], GUARD)
        done = run(*program, *words.split(), cwd=folders[name], env={"HOME": str(PLACE / "home")}, code=None)
        said.append((done.returncode, done.stdout + done.stderr))
    files = {name: snapshot(folder) for name, folder in folders.items()}
    PLACE.rename(scratch("done") / "work")
    return said, files


said, files = outcome(TERRET)
equal([code for code, _ in said], [code for *_, code in STEPS], "glibc: each step ends as it should")
for processor, name in PROCESSORS.items():
    program = scratch(processor) / "terret"
    run("tar", "-xzf", RELEASE / f"terret-Linux-{name}.tar.gz", cwd=program.parent)
    headers = run("readelf", "--program-headers", "--dynamic", program, cwd=program.parent).stdout
    expect("LOAD" in headers and "INTERP" not in headers and "NEEDED" not in headers, f"{processor}: static", headers)
    [wheel] = RELEASE.glob(f"*manylinux*musllinux*{processor}.whl")
    with zipfile.ZipFile(wheel) as packed:
        [script] = (inner for inner in packed.namelist() if inner.endswith("/scripts/terret"))
        expect(packed.read(script) == program.read_bytes(), f"{processor}: the wheel holds the same program")

    emulator = () if processor == platform.machine() else (f"qemu-{processor}",)
    its_said, its_files = outcome(*emulator, program)
    for (folder, words, _), found, wanted in zip(STEPS, its_said, said, strict=True):
        equal(found, wanted, f"{processor}: `{words}` in {folder} says the same")
    for folder, tree in files.items():
        differing = sorted({path for path, _ in tree.items() ^ its_files[folder].items()})
        equal(differing, [], f"{processor}: the {len(tree)} files and folders of {folder} are the same")
finish()
