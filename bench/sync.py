#!/usr/bin/env python3
"""Times `terret sync` beside rulesync, ruler and apm on one configuration. Exits 1 if a target is missed.

Needs Linux, git, GNU time, and the peers on PATH. Each peer gets as much of the configuration as it can express.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from machine import Machine, edit
from workload import Files, Workload

ROUNDS, RUNS_A_ROUND = 5, 7
TIMES_FASTER_AFTER_EDIT, TIMES_FASTER_IDLE = 50, 200


@dataclass(frozen=True)
class Tool:
    files: Callable[[Workload], Files]
    command: tuple[str, ...]
    rule: str


PEERS = {
    "rulesync": Tool(Workload.rulesync, ("rulesync", "generate"), ".rulesync/rules/rule-001.md"),
    "ruler": Tool(Workload.ruler, ("ruler", "apply"), ".ruler/rule-001.md"),
    "apm": Tool(Workload.apm, ("sh", "-c", "apm install && apm compile"), ".apm/instructions/rule-001.instructions.md"),
}


class Timings:
    """One tool at work in a project of its own."""

    def __init__(self, machine: Machine, tool: Tool, workload: Workload) -> None:
        self.machine, self.tool = machine, tool
        self.folder = machine.project(tool.files(workload))
        self.first = machine.usage(self.folder, *tool.command)
        self.after_edit: list[float] = []
        self.idle: list[float] = []

    def measure(self, runs: int) -> None:
        for _ in range(runs):
            edit(self.folder / self.tool.rule)
            self.after_edit.append(self.machine.time(self.folder, *self.tool.command))
        for _ in range(runs):
            self.idle.append(self.machine.time(self.folder, *self.tool.command))

    def medians(self) -> tuple[float, float]:
        return statistics.median(self.after_edit), statistics.median(self.idle)


def side_by_side(machine: Machine, terret: Tool, peers: list[str], scale: int) -> None:
    """The tools take turns, so that a change in load touches all alike."""
    tools = {"terret": terret} | {name: PEERS[name] for name in peers}
    timings = {name: Timings(machine, tool, Workload(scale)) for name, tool in tools.items()}
    for _ in range(ROUNDS):
        for name, timing in timings.items():
            timing.measure(RUNS_A_ROUND if name == "terret" else 1)
    print(f"{scale} times the usual size")
    for name, timing in timings.items():
        after_edit, idle = timing.medians()
        first = f"first run {timing.first.milliseconds:.0f} ms and {timing.first.megabytes:.0f} MB"
        print(f"  {name}: after one edit {after_edit:.1f} ms, idle {idle:.1f} ms, {first}")
    checks = [machine.time(timings["terret"].folder, terret.command[0], "check") for _ in range(RUNS_A_ROUND)]
    print(f"  terret check: {statistics.median(checks):.1f} ms")
    if "rulesync" in timings:
        ours, theirs = timings["terret"].medians(), timings["rulesync"].medians()
        after_edit, idle = theirs[0] / ours[0], theirs[1] / ours[1]
        machine.target(f"after one edit, {after_edit:.0f} times as fast", after_edit >= TIMES_FASTER_AFTER_EDIT)
        machine.target(f"idle, {idle:.0f} times as fast", idle >= TIMES_FASTER_IDLE)


def large_repository(machine: Machine, terret: Tool) -> None:
    print("The usual size, among 100,000 other files in 15,000 folders")
    others = {f"code/p{n % 150}/d{n % 15000}/f{n}.ts": "" for n in range(100_000)}
    timing = Timings(machine, Tool(lambda it: it.terret() | others, terret.command, terret.rule), Workload(1))
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    machine.time(timing.folder, "git", "add", "--all")
    machine.time(timing.folder, "git", *identity, "commit", "--quiet", "--message=start")
    timing.measure(11)
    after_edit, idle = timing.medians()
    status = statistics.median(machine.time(timing.folder, "git", "status") for _ in range(11))
    print(f"  terret: after one edit {after_edit:.0f} ms, idle {idle:.0f} ms")
    machine.target(f"idle, no slower than git status at {status:.0f} ms", idle <= status)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terret", type=Path, default=Path("target/release/terret"))
    parser.add_argument("--sizes", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=["rulesync"])
    parser.add_argument("--large-repository", action="store_true")
    args = parser.parse_args()
    terret = Tool(Workload.terret, (str(args.terret.absolute()), "sync"), ".terret/rules/rule-001.md")
    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(Path(scratch))
        for scale in args.sizes:
            side_by_side(machine, terret, args.peers, scale)
        if args.large_repository:
            large_repository(machine, terret)
    return int(machine.missed)


if __name__ == "__main__":
    sys.exit(main())
