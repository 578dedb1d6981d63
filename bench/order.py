"""Rewrites crates/terret/hot.order: the functions that a hook and a sync run, which the linker puts side by side.

Usage: cargo rustc --release -p terret -- -C strip=none && python3 -m bench.order [TERRET].
Needs Linux and Valgrind.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.hooks import EVENTS, make_project
from bench.sync import Bench, Workload

ROOT = Path(__file__).resolve().parents[1]


def functions(bench: Bench, folder: Path, *words: str, payload: str = "") -> list[str]:
    profile = bench.scratch / "profile"
    valgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
    argv = [*valgrind, f"--callgrind-out-file={profile}", bench.terret, *words]
    subprocess.run(argv, cwd=folder, env=bench.env, input=payload.encode(), capture_output=True, check=True)
    ran = set(re.findall(r"^fn=(_[ZR][\w.$]+)", profile.read_text(), re.MULTILINE))
    # Equal functions are merged, and the one that is left lies under any one of their names.
    table = subprocess.run(["nm", "--defined-only", bench.terret], capture_output=True, text=True, check=True).stdout
    symbols = [line.split() for line in table.splitlines()]
    addresses = {address for address, _, name in symbols if name in ran}
    return sorted({name for address, _, name in symbols if address in addresses})


def main() -> int:
    terret = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "target/release/terret"
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), str(terret))
        hooked, synced = Path(scratch, "hooked"), bench.project(Workload(1).terret())
        make_project(hooked, terret, EVENTS)
        call = json.dumps({"session_id": "s", "cwd": str(hooked), "tool_name": "Bash", "tool_input": {"command": "ls"}})
        hook = [
            *functions(bench, hooked, "hook", "run", "PreToolUse", "hook-0", "--client", "claude", payload=call),
            *functions(bench, hooked, "hook", "run", "PreToolUse", "--client", "codex", payload=call),
        ]
        first = functions(bench, synced, "sync")
        time.sleep(1)  # An answer is kept only if the files are older than the run.
        second, repeated = functions(bench, synced, "sync"), functions(bench, synced, "sync")
    if not hook:
        sys.exit(f"{terret} has no symbols; build it with `-C strip=none`")
    lines = dict.fromkeys([*hook, *repeated, *first, *second])
    (ROOT / "crates/terret/hot.order").write_text("".join(f"{line}\n" for line in lines))
    return 0


if __name__ == "__main__":
    sys.exit(main())
