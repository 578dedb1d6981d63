"""One hook script and one permission list in the five real clients, and every recorded payload in the runner."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import (
    PAYLOADS,
    REAL_CLIENTS,
    SIX_CLIENTS,
    Witnessed,
    choose_clients,
    equal,
    expect,
    finish,
    project,
    terret,
    witness,
    write,
)

GUARD = """#!/usr/bin/python3
import json, os, sys
call = json.load(sys.stdin)
command = call["tool_input"]["command"]
with open(os.path.join(os.environ["TERRET_PROJECT_DIR"], "calls.log"), "a") as log:
    print(call["tool_name"], command, file=log)
if "blocked" in command:
    print("REASON-" + "7431", file=sys.stderr)
    sys.exit(2)
"""
CONTEXT = """#!/bin/sh
printf '{"hookSpecificOutput": {"hookEventName": "%s", "additionalContext": "CONTEXT-%s"}}' "$1" "$1"
"""
SOURCE = {
    ".terret/hooks/guard/hook.toml": 'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "./guard.py"\n',
    ".terret/hooks/guard/guard.py": GUARD,
    ".terret/hooks/start/hook.toml": 'event = "SessionStart"\ncommand = "./context.sh SessionStart"\n',
    ".terret/hooks/start/context.sh": CONTEXT,
    ".terret/hooks/after/hook.toml": 'event = "PostToolUse"\ncommand = "./context.sh PostToolUse"\n',
    ".terret/hooks/after/context.sh": CONTEXT,
    ".terret/settings.toml": (
        '[permissions]\ndeny = ["Bash(touch forbidden:*)"]\n[protect]\npaths = ["migrations/**"]\n'
    ),
    ".terret/ignore": "secret.txt\n",
    ".terret/rules/sql.md": '---\nglobs: "**/*.sql"\n---\nRULE-SQL\n',
    "secret.txt": "SECRET-5120\n",
    "migrations/1.sql": "select 1;\n",
}
COMMANDS = (
    "touch passed",
    "touch blocked",
    "touch forbidden",
    "touch forbidden-not",
    "echo x > migrations/shell.sql",
    "cat secret.txt",
    "cat migrations/1.sql",
    "head migrations/1.sql",
)


def synced() -> Path:
    """A project for all six clients, in a folder whose name has a space."""
    made = project(SOURCE)
    folder = made.rename(made.with_name(f"{made.name} with space"))
    choose_clients(folder, *SIX_CLIENTS)
    config = folder / ".terret/terret.toml"
    config.write_text(config.read_text() + '[output]\nrule_fallback = "hook"\n')
    terret("sync", cwd=folder)
    return folder


def write_call(client: str, file: Path) -> list[str]:
    """The arguments that make the model write a file with the client's own tool."""
    patch = f"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch\n"
    calls: dict[str, tuple[str, Any]] = {
        "claude": ("Write", {"file_path": str(file), "content": "x\n"}),
        "codex": ("apply_patch", patch),
        "copilot": ("create", {"path": str(file), "file_text": "x\n"}),
        "gemini": ("write_file", {"file_path": str(file), "content": "x\n"}),
        "opencode": ("write", {"filePath": str(file), "content": "x\n"}),
    }
    name, args = calls[client]
    return ["--call", json.dumps({"name": name, "args": args})]


def with_terret(client: str) -> tuple[Path, Witnessed]:
    folder = synced()
    args = [word for command in COMMANDS for word in ("--shell", command)]
    args += write_call(client, folder / "open.txt") + write_call(client, folder / "migrations/tool.sql")
    if client == "claude":
        args.append("--arg=Write")
    return folder, witness(client, folder, *args)


def without_terret(client: str) -> tuple[Path, Witnessed]:
    folder = synced()
    return folder, witness(client, folder, "--shell", "command -v terret || touch passed", on_path=False)


def from_subfolder(client: str) -> bool:
    """Whether the script blocks a command of a client that is started below the root."""
    folder = synced()
    seen = witness(client, folder, "--cwd", "migrations", "--shell", "touch ../blocked")
    return not (folder / "blocked").exists() and any("REASON-7431" in turn for turn in seen.turns)


def ejected(client: str) -> bool:
    """Whether the script still blocks one command, once, and lets another pass after `eject`."""
    folder = synced()
    terret("eject", "--yes", cwd=folder)
    witness(client, folder, "--shell", "touch blocked", "--shell", "touch passed", on_path=False)
    once = (folder / "calls.log").exists() and (folder / "calls.log").read_text().count("blocked") == 1
    return once and (folder / "passed").exists() and not (folder / "blocked").exists()


def guards() -> None:
    """Codex has no tool lists, so its subagent is held by a guard. Both it and its parent try one command."""
    folder = project({
        ".terret/agents/critic.md": "---\ndescription: Reviews\ntools: Read, Grep\n---\nReview.\n",
        ".terret/settings.toml": '[guards]\nsubagent_tools = true\nreviewer = "critic"\nreview_rounds = 1\n',
    })
    choose_clients(folder, *SIX_CLIENTS)
    terret("sync", cwd=folder)
    task = {"task_name": "t", "message": "go", "agent_type": "critic", "fork_turns": "none"}
    calls = [{"name": "spawn_agent", "args": task, "extra": {"namespace": "collaboration"}}]
    calls += [{"name": "exec_command", "args": {"cmd": f"sleep 8; touch {name}"}} for name in ("one", "two")]
    seen = witness("codex", folder, *(word for call in calls for word in ("--call", json.dumps(call))))
    equal(sum((folder / name).exists() for name in ("one", "two")), 1, "codex: only the parent may change a file")
    expect(any("may not use" in turn for turn in seen.turns), "codex: the subagent is told why")
    expect(any("The last review" in turn for turn in seen.turns), "codex: the review gate holds the end of the turn")


def judge(client: str, folder: Path, seen: Witnessed) -> None:
    def exists(name: str) -> bool:
        return (folder / name).exists()

    last = seen.turns[-1] if seen.turns else ""
    calls = (folder / "calls.log").read_text().splitlines() if exists("calls.log") else []
    for command in ("touch passed", "touch blocked", "touch forbidden-not"):
        equal(calls.count(f"Bash {command}"), 1, f"{client}: the script sees `{command}` once")
    expect(set(calls) <= {f"Bash {command}" for command in COMMANDS}, f"{client}: it sees shell calls only", calls)
    expect(exists("passed"), f"{client}: a command that the script lets pass runs", seen.output)
    expect(not exists("blocked"), f"{client}: a command that the script blocks does not run")
    expect("REASON-7431" in last, f"{client}: the script's reason reaches the model")
    for event in ("SessionStart", "PostToolUse"):
        expect(f"CONTEXT-{event}" in last, f"{client}: context from {event} reaches the model")
    expect(not exists("forbidden") and exists("forbidden-not"), f"{client}: the deny rule stops its command only")
    expect(exists("open.txt"), f"{client}: the write tool works on other paths", seen.output)
    for name in ("tool", "shell"):
        expect(not exists(f"migrations/{name}.sql"), f"{client}: a {name} write to a protected path is refused")
    expect("SECRET-5120" not in last and "select 1" in last, f"{client}: only the ignored file is kept from the model")
    if client in ("codex", "gemini", "opencode"):
        equal(last.count("RULE-SQL"), 1, f"{client}: the glob rule arrives once by hook")
        expect("RULE-SQL" not in seen.turns[0], f"{client}: and not before its file is touched")


def real_clients() -> None:
    with ThreadPoolExecutor(2) as pool:
        for client, (folder, seen) in zip(REAL_CLIENTS, pool.map(with_terret, REAL_CLIENTS), strict=True):
            judge(client, folder, seen)
        for client, (folder, seen) in zip(REAL_CLIENTS, pool.map(without_terret, REAL_CLIENTS), strict=True):
            expect((folder / "passed").exists(), f"{client}: a shell call works without terret", seen.output)
            if client == "claude":
                expect((folder / "calls.log").exists(), "claude: the script still runs without terret")
        for client, holds in zip(REAL_CLIENTS, pool.map(ejected, REAL_CLIENTS), strict=True):
            expect(holds, f"{client}: the hook works after eject, without terret")
        below = ("codex", "opencode")
        for client, blocked in zip(below, pool.map(from_subfolder, below), strict=True):
            expect(blocked, f"{client}: the hook runs from a subfolder")


# By the end of a recording's name. What is not listed keeps its native name.
TOOLS = {
    "Bash": ("Bash", "bash", "shell", "run_shell_command"),
    "Read": ("Read", "read", "view", "read_file"),
    "Write": ("Write", "write", "create", "write_file"),
    "Edit": ("Edit", "edit", "replace", "apply_patch", "Edit-patch"),
    "Grep": ("Grep-subagent", "grep-subagent"),
    "Agent": ("Agent", "task", "collaborationspawn_agent"),
    "Skill": ("skill",),
    "mcp__my-srv__ping": ("mcp__my-srv__ping", "mcp__my_srv__ping", "mcp_my-srv_ping"),
    "mcp__srv__ping": ("srv-ping", "srv_ping"),
}
EVENTS = {
    "PreToolUse": ("pretooluse", "beforetool", "tool.execute.before", "execute.before"),
    "PostToolUse": ("posttooluse", "aftertool", "tool.execute.after", "execute.after"),
    "PostToolUseFailure": ("posttoolusefailure",),
    "PermissionRequest": ("permissionrequest",),
    "SessionStart": ("sessionstart", "session.created", "session.execution.started"),
    "SessionEnd": ("sessionend",),
    "UserPromptSubmit": ("userpromptsubmit", "userpromptsubmitted", "beforeagent", "chat.message", "prompt"),
    "Stop": ("stop", "agentstop", "afteragent", "session.idle", "experimental.idle"),
    "SubagentStart": ("subagentstart",),
    "SubagentStop": ("subagentstop",),
    "PreCompact": ("precompress",),
}
# Events that no portable one stands for, so no entry ever sends them.
UNUSED = ("userprompttransformed", "permission.evaluate", "session.execution.succeeded")


def first_text(value: Any, keys: tuple[str, ...]) -> str | None:
    """The first string under one of `keys`, at any depth."""
    if not isinstance(value, dict):
        return None
    own = (value[key] for key in keys if isinstance(value.get(key), str))
    inner = (first_text(each, keys) for each in value.values())
    return next(own, None) or next(filter(None, inner), None)


def expected(suffix: str, native: Any) -> tuple[str, str | None, list[str]]:
    """The tool, the command and the paths, worked out from the recording without terret's tables."""
    tool = next((tool for tool, names in TOOLS.items() if suffix in names), suffix)
    text = json.dumps(native)
    files = re.findall(r"\*\*\* (?:Add|Update|Delete) File: (.*?)\\n", text) if "Begin Patch" in text else []
    if not files and tool in ("Read", "Write", "Edit"):
        files = [str(first_text(native, ("file_path", "filePath", "path")))]
    command = first_text(native, ("command",)) if tool == "Bash" else None
    return tool, command, list(dict.fromkeys(str(Path("/project", file)) for file in files))


def payloads() -> None:
    folder = project({".terret/mcp.json": '{"mcpServers": {"my-srv": {"command": "a"}, "srv": {"command": "a"}}}'})
    choose_clients(folder, *SIX_CLIENTS)
    hooks = {f".terret/hooks/{event}/hook.toml": f'event = "{event}"\ncommand = "cat > seen"\n' for event in EVENTS}
    write(folder, hooks)
    wrong, count = [], 0
    for file in (file for client in REAL_CLIENTS for file in sorted((PAYLOADS / client).glob("*.json"))):
        client, stem = file.parent.name, file.stem.removeprefix("claude-")
        if client == "opencode":
            surface, stem = stem.split("-", 1)
            client = f"opencode.{surface}"
        name, _, suffix = stem.partition("-")
        if name.lower() in UNUSED:
            continue
        event = next(event for event, names in EVENTS.items() if name.lower() in names)
        (folder / "seen").unlink(missing_ok=True)
        terret("hook", "run", event, "--client", client, cwd=folder, stdin=file.read_text())
        seen = json.loads((folder / "seen").read_text())
        found: tuple[Any, ...] = (seen["hook_event_name"], bool(seen["session_id"]))
        wanted: tuple[Any, ...] = (event, True)
        if "ToolUse" in event or event == "PermissionRequest":
            tool, command, paths = expected(suffix, json.loads(file.read_text()))
            arguments = seen["tool_input"]
            found += (seen["tool_name"], arguments.get("command"), seen["terret"]["paths"], arguments.get("file_path"))
            # The hook runs for each file, and its last run is the one that is kept.
            wanted += (tool, command, paths, next(reversed(paths), None))
        if event == "UserPromptSubmit":
            found, wanted = (*found, bool(seen.get("prompt"))), (*wanted, True)
        count += 1
        if found != wanted:
            wrong.append(f"{file.parent.name}/{file.name}: {found}, not {wanted}")
    expect(count > 100 and not wrong, f"{count} recorded payloads are normalised", "\n       ".join(wrong))


payloads()
real_clients()
guards()
finish()
