#!/usr/bin/env python3
"""Times terret beside rulesync, ruler and apm on one configuration. Exits 1 if a target is missed.

Usage: bench/sync.py [--terret target/release/terret] [--sizes 1 10] [--peers rulesync ruler apm].
Needs Linux, git, GNU time, and the peers on PATH. Each peer gets as much of the configuration as it can express.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Files = dict[str, str]
CLIENTS = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"]
RUNS, PEER_RUNS = 31, 3


@dataclass(frozen=True)
class Item:
    name: str
    body: str
    glob: str

    def page(self, **keys: object) -> str:
        lines = [
            f"{key}: {json.dumps(value)}"
            for key, value in {"description": f"Use for {self.name}.", **keys}.items()
            if value
        ]
        return "\n".join(["---", *lines, "---", "", self.body])


class Workload:
    """At scale 1: 30 rules (20 with a glob), 20 skills, 10 subagents, 10 commands, 5 servers and 4 hooks."""

    def __init__(self, scale: int) -> None:
        self.scale, self.random = scale, random.Random(1)
        self.root = self.text(3000)
        self.rules, self.skills = self.items("rule", 30, 1500), self.items("skill", 20, 2000)
        self.agents, self.commands = (
            self.items("agent", 10, 1000),
            self.items("command", 10, 500, "\nDo it for $ARGUMENTS\n"),
        )
        self.servers = {f"server-{n}": {"command": "true", "args": [str(n)]} for n in range(5 * scale)}
        self.hooks = [f"true hook-{n}" for n in range(4 * scale)]

    def text(self, size: int) -> str:
        words = [
            "keep",
            "each",
            "function",
            "short",
            "and",
            "name",
            "it",
            "well",
            "test",
            "errors",
            "before",
            "merging",
        ]
        return "".join(f"- {' '.join(self.random.choices(words, k=13))}.\n" for _ in range(size // 77))

    def items(self, kind: str, count: int, size: int, end: str = "") -> list[Item]:
        return [
            Item(f"{kind}-{n:03}", self.text(size) + end, f"src/m{n}/**/*.ts" if n % 3 else "")
            for n in range(count * self.scale)
        ]

    def common(self, folder: str, agent: str = "agents/{}.md", command: str = "", tools: bool = True) -> Files:
        """The files that every tool spells alike."""
        files = {f"src/m{n}/index.ts": "export {};\n" for n, rule in enumerate(self.rules) if rule.glob}
        for skill in self.skills:
            home = f"{folder}/skills/{skill.name}"
            files[f"{home}/SKILL.md"] = skill.page(name=skill.name)
            files[f"{home}/references/notes.md"] = skill.body[::-1]
            files[f"{home}/scripts/run.sh"] = f"#!/bin/sh\necho {skill.name}\n"
        grant: dict[str, object] = {"tools": ["Read", "Grep"]}
        for item in self.agents:
            files[f"{folder}/{agent.format(item.name)}"] = item.page(
                name=item.name, **(grant if tools else {"claudecode": grant})
            )
        return files | {f"{folder}/{command.format(item.name)}": item.page() for item in self.commands if command}

    def terret(self) -> Files:
        files = self.common(".terret", command="commands/{}.md")
        files |= {f".terret/rules/{rule.name}.md": rule.page(globs=rule.glob) for rule in self.rules}
        for n, command in enumerate(self.hooks):
            files[f".terret/hooks/hook-{n}/hook.toml"] = (
                f'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "{command}"\n'
            )
        config = f"version = 1\nclients = {json.dumps(CLIENTS)}\n"
        return files | {
            "AGENTS.md": self.root,
            ".terret/terret.toml": config,
            ".terret/mcp.json": json.dumps({"mcpServers": self.servers}),
        }

    def rulesync(self) -> Files:
        files = self.common(".rulesync", "subagents/{}.md", "commands/{}.md", tools=False)
        for rule in self.rules:
            files[f".rulesync/rules/{rule.name}.md"] = rule.page(
                globs=rule.glob and [rule.glob], cursor={"alwaysApply": not rule.glob}
            )
        # rulesync has no target for Gemini CLI, so it gets Google's other client.
        targets = ["claudecode", "codexcli", "copilot", "cursor", "antigravity-cli", "opencode"]
        features = ["rules", "mcp", "commands", "subagents", "skills", "hooks"]
        hooks = [{"matcher": "Bash", "command": command} for command in self.hooks]
        return files | {
            "rulesync.jsonc": json.dumps({"targets": targets, "features": features, "delete": True}),
            ".rulesync/rules/root.md": Item("root", self.root, "").page(root=True, globs=["**/*"]),
            ".rulesync/mcp.jsonc": json.dumps({"mcpServers": self.servers}),
            ".rulesync/hooks.jsonc": json.dumps({"version": 1, "hooks": {"preToolUse": hooks}}),
        }

    def ruler(self) -> Files:
        config = f"default_agents = {json.dumps(CLIENTS).replace('gemini', 'gemini-cli')}\n[agents]\nenabled = true\n"
        for name, server in self.servers.items():
            config += f'[mcp_servers.{name}]\ncommand = "true"\nargs = {json.dumps(server["args"])}\n'
        rules = {f".ruler/{rule.name}.md": rule.body for rule in self.rules}
        return self.common(".ruler") | rules | {".ruler/AGENTS.md": self.root, ".ruler/ruler.toml": config}

    def apm(self) -> Files:
        files = self.common(".apm", "agents/{}.agent.md", "prompts/{}.prompt.md")
        for rule in [Item("root", self.root, ""), *self.rules]:
            files[f".apm/instructions/{rule.name}.instructions.md"] = rule.page(applyTo=rule.glob)
        servers = [
            {"name": name, "registry": False, "transport": "stdio", **server} for name, server in self.servers.items()
        ]
        manifest = {
            "name": "bench",
            "version": "1.0.0",
            "targets": CLIENTS,
            "includes": "auto",
            "dependencies": {"apm": [], "mcp": servers},
        }
        groups = [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]} for command in self.hooks]
        # apm picks a hook file's clients by its name, and will not give one file to both Claude Code and Cursor.
        hooks = {".apm/hooks/claude-codex-copilot-gemini-hooks.json": json.dumps({"hooks": {"PreToolUse": groups}})}
        return files | hooks | {"apm.yml": json.dumps(manifest)}


class Bench:
    def __init__(self, scratch: Path, terret: str) -> None:
        self.scratch, self.terret, self.missed = scratch, terret, False
        self.env = {"HOME": str(self.folder({})), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def folder(self, files: Files) -> Path:
        root = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            if text.startswith("#!"):
                (root / name).chmod(0o755)
        return root

    def project(self, files: Files) -> Path:
        root = self.folder(files)
        self.time(root, "git", "init", "--quiet")
        return root

    def time(self, folder: Path, *argv: str) -> float:
        """Milliseconds from start to exit."""
        started = time.perf_counter()
        subprocess.run(argv, cwd=folder, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return (time.perf_counter() - started) * 1000

    def memory(self, folder: Path, *argv: str) -> float:
        """The peak resident size in megabytes."""
        self.time(folder, "/usr/bin/time", "--format=%M", f"--output={self.scratch / 'peak'}", *argv)
        return int((self.scratch / "peak").read_text()) / 1024

    def target(self, what: str, found: float, most: float) -> None:
        self.missed |= found > most
        print(f"  {'met   ' if found <= most else 'MISSED'} {what}: {found:.1f}, at most {most:.1f}")

    def first_sync(self, files: Files) -> tuple[float, float, float]:
        """A first sync, `cp -r` of the files that it writes, and one flush, taken in turns."""
        sample = self.project(files)
        report = subprocess.run(
            [self.terret, "sync", "--json"], cwd=sample, env=self.env, capture_output=True, check=True
        )
        written = self.folder(
            {change["path"]: (sample / change["path"]).read_text() for change in json.loads(report.stdout)["changes"]}
        )
        rounds = []
        for _ in range(11):
            fresh, copy = self.project(files), self.folder({})
            os.sync()
            sync = self.time(fresh, self.terret, "sync")
            os.sync()
            copying = self.time(copy, "cp", "-r", f"{written}/.", ".")
            os.sync()
            with (copy / "flushed").open("w") as file:
                print("text", file=file, flush=True)
                started = time.perf_counter()
                os.fsync(file.fileno())
            rounds.append((sync, copying, (time.perf_counter() - started) * 1000))
        sync, copying, flush = map(statistics.median, zip(*rounds, strict=True))
        return sync, copying, flush

    def uncached(self, folder: Path) -> float:
        shutil.rmtree(Path(self.env["HOME"]) / ".cache/terret", ignore_errors=True)
        return self.time(folder, self.terret, "sync")

    def size(self, scale: int, peers: list[str]) -> tuple[float, float]:
        """Gives the times of a first and of a no-op sync."""
        workload = Workload(scale)
        print(f"{scale} times the usual configuration (milliseconds and megabytes)")
        first, copying, flush = self.first_sync(workload.terret())
        folder = self.project(workload.terret())
        memory = self.memory(folder, self.terret, "sync")
        uncached = median(lambda: self.uncached(folder), RUNS)
        sync = median(lambda: self.time(folder, self.terret, "sync"), RUNS)
        check = median(lambda: self.time(folder, self.terret, "check"), RUNS)
        print(f"  terret: first {first:.1f}, no-op {sync:.1f}, no-op without its cache {uncached:.1f}")
        print(f"  terret: check {check:.1f}, peak {memory:.0f}")
        print(f"  cp -r {copying:.1f}, one flush {flush:.1f}")
        measured = {peer: self.peer(peer, workload) for peer in peers}
        if "rulesync" in measured:
            self.target(
                "no-op sync and check against 1/200 of rulesync", max(sync, check), measured["rulesync"][0] / 200
            )
            self.target("peak memory against 1/10 of rulesync", memory, measured["rulesync"][1] / 10)
        if measured:
            self.target(
                "no-op sync and check against 1/60 of the fastest peer",
                max(sync, check),
                min(measured.values())[0] / 60,
            )
        self.target("first sync against twice cp -r and a flush", first, 2 * copying + flush)
        return first, sync

    def peer(self, name: str, workload: Workload) -> tuple[float, float]:
        """Its time with nothing to change, and the peak memory of its first run."""
        files, command = {
            "rulesync": (workload.rulesync, "rulesync generate"),
            "ruler": (workload.ruler, "ruler apply"),
            "apm": (workload.apm, "apm install && apm compile"),
        }[name]
        folder = self.project(files())
        memory = self.memory(folder, "sh", "-c", command)
        again = median(lambda: self.time(folder, "sh", "-c", command), PEER_RUNS)
        print(f"  {name}: no-op {again:.0f}, peak {memory:.0f}")
        return again, memory

    def large_repository(self) -> None:
        print("100,000 unrelated files in 15,000 folders")
        folder = self.project(
            Workload(1).terret() | {f"code/p{n % 150}/d{n % 15000}/f{n}.ts": "" for n in range(100_000)}
        )
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
        self.time(folder, self.terret, "sync")
        self.time(folder, "git", "add", "--all")
        self.time(folder, "git", *identity, "commit", "--quiet", "--message=start")
        status = median(lambda: self.time(folder, "git", "status"), 11)
        print(f"  no-op without its cache {median(lambda: self.uncached(folder), 5):.1f}")
        self.target("no-op sync against git status", median(lambda: self.time(folder, self.terret, "sync"), 11), status)


def median(measure: Callable[[], float], runs: int) -> float:
    return statistics.median(measure() for _ in range(runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terret", type=Path, default=Path("target/release/terret"))
    parser.add_argument("--sizes", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--peers", nargs="*", default=["rulesync", "ruler", "apm"])
    parser.add_argument("--no-large-repository", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), str(args.terret.absolute()))
        times = {scale: bench.size(scale, args.peers) for scale in args.sizes}
        if 1 in times and 10 in times:
            print("Ten times the configuration")
            bench.target("first sync, times as long", times[10][0] / times[1][0], 10)
            bench.target("no-op sync, times as long", times[10][1] / times[1][1], 10)
        if not args.no_large_repository:
            bench.large_repository()
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
