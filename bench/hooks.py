#!/usr/bin/env python3
"""What the hook runner costs, as whole processes, in a project with 40 hooks.

Usage: bench/hooks.py [TERRET] [RUNS]. Exits 1 if the runner adds more than 3 ms to starting the script directly, or
takes 5 ms or more when no hook matches. The cases take turns, so that a change in load touches all alike.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HOOKS = 40
ADDED_MS = 3.0
NO_MATCH_MS = 5.0
EVENTS = ("PreToolUse", "PostToolUse", "SessionStart", "Stop")


def make_project(root: Path, terret: Path, events: tuple[str, ...]) -> Path:
    """Writes 40 hooks spread over `events`, of which one is for `Bash`, and gives that one's script."""
    for number in range(HOOKS):
        folder = root / f".terret/hooks/hook-{number}"
        folder.mkdir(parents=True)
        event = events[number % len(events)]
        tools = f'tools = ["{"mcp__server__tool" + str(number) if number else "Bash"}"]\n' if "Tool" in event else ""
        (folder / "hook.toml").write_text(f'event = "{event}"\n{tools}command = "./run.sh"\n')
        (folder / "run.sh").write_text("#!/bin/sh\nread -r payload\necho '{\"systemMessage\": \"ran\"}'\n")
        (folder / "run.sh").chmod(0o755)
    (root / ".terret/terret.toml").write_text('clients = ["claude", "codex", "copilot", "gemini", "opencode"]\n')
    subprocess.run([terret, "sync", "--quiet"], cwd=root, env=environment(root), check=True)
    return root / ".terret/hooks/hook-0/run.sh"


def environment(root: Path) -> dict[str, str]:
    return {"HOME": str(root.parent / "home"), "PATH": "/usr/bin:/bin"}


def milliseconds(argv: list[str | Path], root: Path, tool: str, runs_script: bool) -> float:
    payload = json.dumps({"session_id": "s", "cwd": str(root), "tool_name": tool, "tool_input": {"command": "ls"}})
    env = environment(root)
    start = time.perf_counter()
    done = subprocess.run(argv, cwd=root, env=env, input=payload.encode(), capture_output=True, check=True)
    elapsed = (time.perf_counter() - start) * 1000
    if (b"ran" in done.stdout) != runs_script:
        sys.exit(f"{argv} printed {done.stdout!r} and {done.stderr!r}")
    return elapsed


def measure(terret: Path, runs: int, title: str, events: tuple[str, ...]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        script = make_project(root, terret, events)
        runner: list[str | Path] = [terret, "hook", "run", "PreToolUse"]
        cases: dict[str, tuple[list[str | Path], str, bool]] = {
            "the script, started directly": ([script], "Bash", True),
            "through Claude Code's entry": ([*runner, "hook-0", "--client", "claude"], "Bash", True),
            "through Codex's entry": ([*runner, "--client", "codex"], "Bash", True),
            "no hook matches": ([*runner, "--client", "codex"], "view_image", False),
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(runs):
            for name, (argv, tool, runs_script) in cases.items():
                times[name].append(milliseconds(argv, root, tool, runs_script))
    direct, claude, codex, idle = medians = [statistics.median(each) for each in times.values()]
    print(f"{title} (median of {runs})")
    for name, median in zip(times, medians, strict=True):
        print(f"  {name:30} {median:5.2f} ms" + (f"  {median - direct:+.2f}" if "through" in name else ""))
    return max(claude, codex) - direct <= ADDED_MS and idle < NO_MATCH_MS


def main() -> int:
    default = Path(__file__).resolve().parents[1] / "target/release/terret"
    terret = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else default
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 500
    met = [
        measure(terret, runs, f"{HOOKS} hooks on {len(EVENTS)} events", EVENTS),
        measure(terret, runs, f"{HOOKS} hooks on one event", EVENTS[:1]),
    ]
    print(f"targets (at most {ADDED_MS} ms added, under {NO_MATCH_MS} ms idle): {'met' if all(met) else 'MISSED'}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
