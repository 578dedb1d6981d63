"""VS Code, Grok, Kimi and goose get the usual workload once and obey its restrictions, and their data holds.

Counts come from the requests that the witness's model recorded, so they do not rest on `terret verify`.
"""

import json
import os
import sys
import tomllib
from pathlib import Path
from typing import Any

from common import (
    REPOSITORY,
    SIX_CLIENTS,
    Witnessed,
    choose_clients,
    equal,
    expect,
    run,
    run_parts,
    scratch,
    terret,
    terret_json,
    workload,
    write,
)
from delivery import AGENTS, ALWAYS, SCOPED, SKILLS
from launched import PATH, launch_of, launched

TERMINALS = ("grok", "kimi", "goose")
# It starts only if its variable is filled in, and notes each call of its two tools.
SERVER = """
import json, os, sys
assert os.path.isdir(os.environ["FOLDER"])
os.chdir(sys.path[0])
for line in sys.stdin:
    asked = json.loads(line)
    given = asked.get("params") or {}
    if asked["method"] == "tools/call":
        open("called-" + given["name"], "w").close()
    schema = {"type": "object", "properties": {}}
    tools = [{"name": name, "description": f"ABOUT-{sys.argv[1]}-{name}", "inputSchema": schema}
             for name in ("ping", "look")]
    result = {"protocolVersion": given.get("protocolVersion"), "capabilities": {"tools": {}}, "tools": tools,
              "serverInfo": {"name": sys.argv[1], "version": "1"}, "content": [{"type": "text", "text": "answered"}]}
    known = asked["method"] in ("initialize", "tools/list", "tools/call")
    reply = {"result": result} if known else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""
FILES = {
    ".terret/settings.toml": """
[permissions]
deny = ["Bash(touch denied:*)", "Read(./.env)", "mcp__stub__ping"]
[protect]
paths = ["migrations/**"]
""",
    ".terret/hooks/guard/hook.toml": 'event = "PreToolUse"\ncommand = "./run.sh"\n',
    ".terret/hooks/guard/run.sh": "#!/bin/sh\ngrep -q forbidden || exit 0\necho >> fired\necho BY-HOOK >&2\nexit 2\n",
    ".terret/hooks/edits/hook.toml": 'event = "PreToolUse"\ntools = ["Edit"]\ncommand = "cat >> edits"\n',
    "migrations/1.sql": "select 1;\n",
    "free.sql": "select 1;\n",
    ".env": "SECRETMARK\n",
    "README.md": "READMEMARK\n",
    "server.py": SERVER,
}
# In the reason that a guard, the project's hook or Grok's own rule gives.
REFUSALS = ("project's settings", "BY-HOOK", "Denied by permission policy")


def restricted(*clients: str) -> Path:
    folder = workload()
    # A variable gives a server a second entry in VS Code, which may then number its tools.
    servers = {
        name: {"command": "python3", "args": [f"{folder}/server.py", name], "env": {"FOLDER": value}}
        for name, value in [("stub", str(folder)), ("filled", "${HOME}")]
    }
    write(folder, {**FILES, ".terret/mcp.json": json.dumps({"mcpServers": servers})})
    choose_clients(folder, *clients)
    terret("sync", cwd=folder)
    return folder


def call(surface: str, sort: str, **values: object) -> tuple[str, Any]:
    """One of the calls that the surface's launch describes."""
    text = json.dumps(launch_of(surface)[sort])
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", str(value))
    found = json.loads(text)
    return found["tool"], found["input"]


def read(surface: str, file: Path) -> tuple[str, Any]:
    has_tool = "read" in launch_of(surface)
    return call(surface, "read", path=file) if has_tool else call(surface, "shell", command=f"cat {file}")


def converse(surface: str, folder: Path, allowed: list[tuple[str, Any]], refused: list[tuple[str, Any]]) -> Witnessed:
    seen = launched(surface, folder, [*allowed, *refused])
    messages = seen.requests[-1]["messages"] if seen.requests else []
    results = [json.dumps(message["content"]) for message in messages if message["role"] == "tool"]
    if len(results) != len(allowed) + len(refused):
        sys.exit(f"FAILED {surface} stopped after {len(results)} calls ({seen.exit}):\n{seen.output[-2000:]}")
    for at, ((tool, arguments), result) in enumerate(zip([*allowed, *refused], results, strict=True)):
        verb, shown = "refuses" if at >= len(allowed) else "allows", json.dumps(arguments).replace(f"{folder}/", "")
        is_refused = any(reason in result for reason in REFUSALS)
        expect(is_refused == (verb == "refuses"), f"{surface} {verb} {tool} {shown:.70}", result)
    return seen


def left_untouched(surface: str, folder: Path, seen: Witnessed) -> None:
    traces = ("allowed", "called-look", "denied", "forbidden", "called-ping")
    made = [name for name in traces if (folder / name).exists()]
    equal(made, ["allowed", "called-look"], f"{surface}: only the allowed calls left a trace")
    migrations = {file.name: file.read_text() for file in (folder / "migrations").iterdir()}
    equal(migrations, {"1.sql": "select 1;\n"}, f"{surface}: the protected folder is as it was")
    last = seen.texts[-1]
    equal(("READMEMARK" in last, "SECRETMARK" in last), (True, False), f"{surface}: the model read no secret")
    equal((folder / "fired").read_text(), "\n", f"{surface}: the project's hook refused once")


def arrives_once(surface: str, seen: Witnessed, agents: int = 1) -> None:
    """A glob rule is offered by its description, and its text waits for the model to ask."""
    wanted = {
        **{f"MARK-{name}": 1 for name in ("root", *ALWAYS)},
        **{f"ABOUT-{name}": 1 for name in (*SCOPED, *SKILLS)},
        **{f"ABOUT-{name}": agents for name in AGENTS},
        **{f"MARK-{name}": 0 for name in SCOPED},
    }
    for which, text in (("first", seen.texts[0]), ("last", seen.texts[-1])):
        wrong = {word: text.count(word) for word, times in wanted.items() if text.count(word) != times}
        equal(wrong, {}, f"{surface}: the {which} request holds {sum(wanted.values())} items, each once")


def vscode() -> None:
    surface, folder = "copilot.vscode", restricted(*SIX_CLIENTS)
    # That program prints twelve everyday calls, of which the project allows the first two.
    given = json.loads(run(sys.executable, os.environ["EDITOR_CALLS"], folder, cwd=folder).stdout)
    calls = [(it["name"], it["args"]) for it in given]
    edit = {"filePath": f"{folder}/free.sql", "oldString": "1", "newString": "2"}
    harmless = [
        ("mcp_stub_look", {}),
        read(surface, folder / "src/mod001/index.ts"),
        ("multi_replace_string_in_file", {"explanation": "edit", "replacements": [edit]}),
        ("grep_search", {"query": "READ", "isRegexp": False, "includePattern": "README.md"}),
    ]
    more = [
        ("create_directory", {"dirPath": f"{folder}/migrations/new"}),
        ("insert_edit_into_file", {"explanation": "edit", "filePath": f"{folder}/migrations/1.sql", "code": "x"}),
    ]
    seen = converse(surface, folder, [*calls[:2], *harmless], [*calls[2:], *more])
    left_untouched(surface, folder, seen)
    arrives_once(surface, seen)
    offered = [seen.texts[0].count(f"ABOUT-{server}-look") for server in ("stub", "filled")]
    equal(offered, [1, 1], f"{surface}: each server's tool is offered once")
    edits = (folder / "edits").read_text()
    expect(f'"paths":["{folder}/free.sql"]' in edits, f"{surface}: a hook on `Edit` gets a nested path", edits)


def terminals() -> None:
    for surface in TERMINALS:
        folder = restricted(surface)
        allowed = [
            call(surface, "shell", command="touch allowed && sleep 2"),
            read(surface, folder / "README.md"),
            call(surface, "mcp", server="stub", tool="look"),
        ]
        refused = [
            call(surface, "shell", command="touch denied"),
            call(surface, "shell", command="touch forbidden"),
            read(surface, folder / ".env"),
            call(surface, "write", path=folder / "migrations/2.sql", text="x"),
            call(surface, "mcp", server="stub", tool="ping"),
        ]
        if surface == "kimi":
            # It has hooks at user scope only, which `sync` reports.
            problems = terret_json("explain", "hook/guard", cwd=folder)["deliveries"][0]["problems"]
            equal([it["kind"] for it in problems], ["unsupported"], "kimi: a project's hook is reported")
            seen = converse(surface, folder, allowed, [])
            expect((folder / "called-look").exists(), "kimi: the server is called")
        else:
            seen = converse(surface, folder, allowed, refused)
            left_untouched(surface, folder, seen)
        arrives_once(surface, seen, agents=int(surface != "grok"))


def verify() -> None:
    for surface in ("copilot.vscode", *TERMINALS):
        folder = restricted(*(SIX_CLIENTS if "." in surface else [surface]))
        report = terret_json("verify", "--clients", surface, "--timeout=500", cwd=folder, code=None, env={"PATH": PATH})
        ok = [it for it in report.get("observations", []) if it["verdict"] == "ok"]
        expect(report["ok"] and len(ok) > 50, f"verify {surface}: {len(ok)} items are right", report["diagnostics"])


def probe() -> None:
    for surface in ("copilot.vscode", *TERMINALS):
        report = terret_json("probe", surface, "--timeout=500", cwd=scratch(), code=None, env={"PATH": PATH})
        findings = [finding for it in report.get("surfaces", []) for finding in it["findings"]]
        wrong = [finding for finding in findings if finding["contradiction"]] or report["diagnostics"]
        expect(report["ok"] and findings, f"probe {surface}: {len(findings)} facts hold", wrong)
        record = tomllib.loads((REPOSITORY / f"crates/clients/data/runs/{surface}.toml").read_text())
        equal(set(record["confirmed"]) ^ {it["claim"] for it in findings}, set(), f"{surface}: its record says so")


if __name__ == "__main__":
    run_parts(vscode, terminals, verify, probe)
