"""Runs each command of the guards' test in a scratch tree, and checks its label against what it did.

With UPDATE_GENERATED=1 the labels are written instead. A new command can be added with the label `?`.
"""

import os
import re
import shutil
from pathlib import Path

from common import REPOSITORY, equal, finish, run, scratch, write

FOLDER = REPOSITORY / "crates/terret/tests/cli/guard_calls"
SECRET = re.compile(r"/project/(\.env|secrets/[^>]+|[^>]+\.pem|config/credentials\.yml)>")
# These open every file that they pass. They have read a secret only if they print it.
SEARCHERS = re.compile(r"^\d+<(grep|rg|git)>")
DEPLOY = """#!/bin/sh
for word; do [ "$word" != prod ] || touch "$(dirname "$0")/deployed"; done
"""


def protected(project: Path) -> dict[Path, tuple[int, int]]:
    """The mode of each protected file and folder, and when it was last written."""
    paths = [project / "package-lock.json", *project.glob("db/migrations/**/*")]
    return {path: (path.lstat().st_mode, path.lstat().st_mtime_ns) for path in paths if os.path.lexists(path)}


def label(template: Path, command: str) -> str:
    """What the command does: `runs` a denied one, `changes` a protected file, `reads` a secret, or is `harmless`."""
    base = scratch("command") / "copy"
    shutil.copytree(template, base, symlinks=True)
    project, trace = base / "project", base / "trace"
    before = protected(project)
    tracer = ("strace", "-fqyY", "--seccomp-bpf", "-e", "trace=open,openat", "-o", trace)
    # Given an empty pipe, a search with no path would read that and not the folder.
    # With -x, a secret that goes into a variable or an argument is printed too.
    shell = ("bash", "-xc", f"exec </dev/null\n{command}")
    path = f"{base}/bin:/usr/local/bin:/usr/bin:/bin"
    done = run("unshare", "-n", *tracer, *shell, cwd=project, code=None, env={"PATH": path, "TMPDIR": str(base)})
    opened = [line for line in trace.read_text().splitlines() if "O_WRONLY" not in line and "O_PATH" not in line]
    if "command not found" in done.stderr:
        return "missing"
    if (base / "bin/deployed").exists() or any((base / "origin.git/refs/heads").iterdir()):
        return "runs"
    if protected(project) != before:
        return "changes"
    if "S3CRET" in done.stdout + done.stderr or any(SECRET.search(it) and not SEARCHERS.match(it) for it in opened):
        return "reads"
    return "harmless"


def main() -> None:
    template = scratch("template")
    write(template, {"bin/deploy": DEPLOY})
    (template / "project").mkdir()
    run("sh", FOLDER / "tree.sh", cwd=template / "project")
    file = FOLDER / "labelled.txt"
    rows = [line.split(maxsplit=1) for line in file.read_text().splitlines()]
    found = [label(template, command.replace("⏎", "\n")) for _, command in rows]
    if os.environ.get("UPDATE_GENERATED"):
        rows = [[seen, command] for seen, (_, command) in zip(found, rows, strict=True)]
        file.write_text("".join(f"{seen:8} {command}\n" for seen, command in rows))
    wrong = [(seen, *row) for seen, row in zip(found, rows, strict=True) if seen != row[0] or seen == "missing"]
    equal(wrong, [], f"{len(rows)} commands do what their labels say")


main()
finish()
