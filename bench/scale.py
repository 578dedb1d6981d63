#!/usr/bin/env python3
"""How each command's time and memory grow from one size to ten times that. Exits 1 if one grows more than 15-fold.

Needs Linux, git and GNU time. With all clients, the default sizes write several gigabytes.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from machine import Machine, Usage, edit
from workload import CLIENTS, Workload

MOST_GROWTH = 15
READERS = ("check", "diff", "status", "cost", "doctor", "explain rule/rule-001", "compare claude codex", "usage")


def measure(machine: Machine, terret: str, clients: list[str], scale: int) -> dict[str, Usage]:
    """Runs the commands in the order in which a project meets them. One that only reads runs three times."""
    folder = machine.project(Workload(scale).terret(clients))
    found: dict[str, Usage] = {}

    def run(name: str, command: str) -> None:
        os.sync()
        found[name] = machine.usage(folder, terret, *command.split(), codes=(0, 1))

    run("first sync", "sync")
    edit(folder / ".terret/rules/rule-001.md")
    run("sync after one edit", "sync")
    run("first idle sync", "sync")
    for command in READERS:
        runs = [machine.usage(folder, terret, *command.split(), codes=(0, 1)) for _ in range(3)]
        found[command.split()[0]] = sorted(runs, key=lambda usage: usage.milliseconds)[1]
    edit(folder / ".claude/skills/skill-001/SKILL.md")
    run("adopt", "adopt")
    run("import", "import")
    run("clean", "clean")
    run("undo", "undo")
    run("eject", "eject --yes")
    run("doctor without a source", "doctor")
    run("init", f"init --yes --clients {','.join(clients)}")
    shutil.rmtree(folder)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terret", type=Path, default=Path("target/release/terret"))
    parser.add_argument("--size", type=int, default=10, help="the smaller size, in multiples of the usual one")
    parser.add_argument("--clients", nargs="*", choices=["six", "all"], default=["six", "all"])
    args = parser.parse_args()
    terret = str(args.terret.absolute())
    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(Path(scratch))
        listed = subprocess.check_output([terret, "clients", "--json"], cwd=scratch, env=machine.env)
        sets = {"six": CLIENTS, "all": [client["id"] for client in json.loads(listed)["clients"]]}
        for name in args.clients:
            print(f"{name} clients, from {args.size} to {args.size * 10} times the usual size")
            smaller = measure(machine, terret, sets[name], args.size)
            for command, large in measure(machine, terret, sets[name], args.size * 10).items():
                small = smaller[command]
                time, memory = large.milliseconds / small.milliseconds, large.megabytes / small.megabytes
                machine.target(
                    f"{command:24} {large.milliseconds:7.0f} ms ({time:4.1f}-fold) "
                    f"{large.megabytes:5.0f} MB ({memory:4.1f}-fold)",
                    max(time, memory) <= MOST_GROWTH,
                )
    return int(machine.missed)


if __name__ == "__main__":
    sys.exit(main())
