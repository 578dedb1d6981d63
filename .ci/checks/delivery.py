"""The real clients load what a sync of the usual workload wrote exactly once, whichever clients are chosen.

Everything is counted in the requests that the witness recorded, so this check does not rest on `terret verify`.
"""

import hashlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import (
    REAL_CLIENTS,
    SIX_CLIENTS,
    choose_clients,
    equal,
    expect,
    run_parts,
    scratch,
    terret,
    witness,
    workload,
    write,
)

ALWAYS = [f"rule-{n:03}" for n in range(30) if n % 3 == 0]
SCOPED = [f"rule-{n:03}" for n in range(30) if n % 3]
SKILLS = [f"skill-{n:03}" for n in range(20)]
AGENTS = [f"agent-{n:03}" for n in range(10)]

# The clients with glob rules of their own, each with its tool and argument for reading a file.
READERS = {"claude": ("Read", "file_path"), "copilot": ("view", "path")}
# Codex keeps MCP tools out of its requests until the model lists them.
LIST_TOOLS = {"codex": {"name": "exec", "args": 'text(ALL_TOOLS.map((tool) => tool.name).join("\\n"))'}}
TOOL = "witnessed_tool"
SERVER = f"""
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message:
        results = {{
            "initialize": {{"protocolVersion": message.get("params", {{}}).get("protocolVersion"),
                           "capabilities": {{"tools": {{}}}}, "serverInfo": {{"name": "real", "version": "1"}}}},
            "tools/list": {{"tools": [{{"name": "{TOOL}", "description": "A tool.",
                                      "inputSchema": {{"type": "object"}}}}]}},
        }}
        known = message["method"] in results
        reply = {{"result": results[message["method"]]}} if known else {{"error": {{"code": -32601, "message": "no"}}}}
        print(json.dumps({{"jsonrpc": "2.0", "id": message["id"], **reply}}), flush=True)
"""


def synced(*clients: str, more: dict[str, str] | None = None) -> Path:
    """The usual workload with one server that really answers, since its own exit at once."""
    folder = workload()
    write(folder, {"server.py": SERVER, **(more or {})})
    servers = json.loads((folder / ".terret/mcp.json").read_text())
    servers["mcpServers"]["real"] = {"command": sys.executable, "args": [str(folder / "server.py")]}
    write(folder, {".terret/mcp.json": json.dumps(servers)})
    choose_clients(folder, *clients)
    terret("sync", cwd=folder)
    return folder


@dataclass(frozen=True)
class Seen:
    """One client's requests: the first, and all of them."""

    first: str
    turns: list[str]

    def most(self, word: str) -> int:
        return max(turn.count(word) for turn in self.turns)

    def offers(self, client: str, rule: str) -> int:
        """A glob rule is offered as its text once a matching file is read, or else by its description."""
        text, description = self.most(f"MARK-{rule}"), self.first.count(f"ABOUT-{rule}")
        # Copilot indexes the same file that it later injects.
        return max(text, description) if client in READERS and text else text + description

    def counts(self, client: str) -> dict[str, int]:
        """How often each item came, by its id."""
        return {
            "instructions/AGENTS.md": self.most("MARK-root"),
            **{f"rule/{rule}": self.most(f"MARK-{rule}") for rule in ALWAYS},
            **{f"rule/{rule}": self.offers(client, rule) for rule in SCOPED},
            **{f"skill/{skill}": self.first.count(f"ABOUT-{skill}") for skill in SKILLS},
            **{f"agent/{agent}": self.first.count(f"ABOUT-{agent}") for agent in AGENTS},
            "mcp/real": min(self.most(TOOL), 1),
        }


def watch(client: str, folder: Path) -> Seen:
    home = scratch("home")
    agents = {file.stem: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.glob(".gemini/agents/*.md")}
    write(home, {".gemini/acknowledgments/agents.json": json.dumps({str(folder): agents})})
    calls: list[Any] = [LIST_TOOLS[client]] if client in LIST_TOOLS else []
    if client in READERS:
        tool, argument = READERS[client]
        calls += [{"name": tool, "args": {argument: str(file)}} for file in sorted(folder.glob("src/*/index.ts"))]
    # The pause lets a server start in a client that does not wait for it.
    script = ["--shell", "sleep 3", *(f"--call={json.dumps(call)}" for call in calls)]
    run = witness(client, folder, *script, home=home, timeout=300)
    if len(run.turns) < len(calls) + 2:
        sys.exit(f"FAILED {client} stopped after {len(run.turns)} requests ({run.exit}):\n{run.output[-2000:]}")
    return Seen(run.turns[0], run.turns)


def judge(label: str, client: str, seen: Seen) -> None:
    counts = seen.counts(client)
    equal({item: count for item, count in counts.items() if count != 1}, {}, f"{label}: all {len(counts)} items once")
    late = [name for name in ("root", *ALWAYS) if f"MARK-{name}" not in seen.first]
    equal(late, [], f"{label}: the root text and the always-on rules are in the first request")
    unasked = [rule for rule in SCOPED if f"MARK-{rule}" in seen.first]
    equal(unasked, [], f"{label}: no glob rule comes unasked")
    if client in READERS:
        expect(all(seen.most(f"MARK-{rule}") == 1 for rule in SCOPED), f"{label}: each glob rule comes with its file")


def check(*sets: tuple[str, ...]) -> None:
    # Each run has a project of its own, since a client may write into it.
    cases = [(chosen, client) for chosen in sets for client in chosen if client in REAL_CLIENTS]
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(lambda case: watch(case[1], synced(*case[0])), cases)
        for (chosen, client), seen in zip(cases, runs, strict=True):
            judge(f"{client} in {'+'.join(chosen)}", client, seen)


def together() -> None:
    check(SIX_CLIENTS)


def apart() -> None:
    check(*((client,) for client in REAL_CLIENTS), ("claude", "copilot"), ("claude", "codex"))


if __name__ == "__main__":
    run_parts(together, apart)
