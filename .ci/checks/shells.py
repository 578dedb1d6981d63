"""Every hook entry in each shell that a reader of it may start, with terret and without.

PowerShell is version 7 on Linux. Its parser tells what 5.1 lacks.
"""

import json
import re
import shutil
import subprocess
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import common
from common import equal, expect, run, terret

DATA = {file.stem: tomllib.loads(file.read_text()) for file in common.REPOSITORY.glob("crates/clients/data/*.toml")}
HOOKS = {
    client: data["hooks"]
    for client, data in sorted(DATA.items())
    if "handler" in data.get("hooks", {}) and not data["hooks"].get("no_shell")
}
CALL = re.compile(r"hook run (\w+) .*?--client ([\w-]+)")
SCRIPT = '#!/bin/sh\nread -r call\ncase $call in *forbidden*) echo "not that" >&2; exit 2 ;; esac\n'
GATE = "event = 'PreToolUse'\ntools = ['Bash']\ncommand = \"sh ./run.sh # it's ‘quoted’\"\n"
RULES = "permissions.deny = ['Bash(touch forbidden:*)']\nprotect.paths = ['forbidden']\n"
SOURCES = {
    "hook": {
        "hooks/gate/hook.toml": GATE,
        "hooks/gate/run.sh": SCRIPT,
        "hooks/done/hook.toml": "event = 'Stop'\ncommand = 'exit 2'\n",
        "rules/docs.md": "---\npaths: ['docs/**']\n---\nBe brief.\n",
    },
    "closed": {"settings.toml": RULES + "guards.on_error = 'deny'\n"},
    "restriction": {"settings.toml": RULES},
}
# Reads commands, and prints those with a parse error or with syntax that came after 5.1, also in what they invoke.
ONLY_OLD_SYNTAX = r"""
function Faults($text) {
  $tokens, $errors = $null, $null
  $tree = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$tokens, [ref]$errors)
  $errors.Message
  $tokens.Kind -match 'AndAnd|OrOr|Question|Ampersand|Clean'
  $text -cmatch '`[eu]' ? 'an escape' : $null
  $commands = $tree.FindAll({ $args[0] -is [Management.Automation.Language.CommandAst] }, $true)
  $commands | where { $_.GetCommandName() -eq 'Invoke-Expression' } | foreach { Faults $_.CommandElements[1].Value }
}
$lines = [Console]::In.ReadToEnd() | ConvertFrom-Json
foreach ($line in $lines) { Faults $line | where { $_ } | foreach { "${_}: $line" } }
"""


@dataclass(frozen=True)
class Entry:
    client: str
    event: str
    command: str
    on_windows: str


def entries_in(value: Any) -> Iterator[Entry]:
    if isinstance(value, dict) and (call := CALL.search(str(value.get("command")))):
        own = value.get("powershell") or value.get("commandWindows") or value["command"]
        yield Entry(call[2], call[1], value["command"], own)
    elif isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from entries_in(inner)


def synced(name: str, folder: Path) -> list[Entry]:
    """The entries of one of `SOURCES` for all clients."""
    common.write(folder / ".terret", SOURCES[name])
    config = f"clients = {json.dumps(list(HOOKS))}\noutput.rule_fallback = 'hook'\n"
    common.write(folder, {".terret/terret.toml": config})
    terret("sync", cwd=folder)
    entries: list[Entry] = []
    for file in sorted(folder.rglob("*")):
        if file.suffix in (".json", ".toml") and ".terret" not in file.parts:
            entries += entries_in((json.loads if file.suffix == ".json" else tomllib.loads)(file.read_text()))
    return entries


def payloads(command: str, folder: Path) -> dict[str, str]:
    """Each client's payload for a shell command in `folder`."""
    other = common.project({".terret/hooks/a/hook.toml": "event = 'PreToolUse'\ncommand = 'true'\n"})
    common.choose_clients(other, *HOOKS)
    results = common.terret_json("hook", "test", "a", "--command", command, cwd=other)["results"]
    return {it["client"]: json.dumps(it["payload"]).replace(str(other), str(folder)) for it in reversed(results)}


def may_use(entry: Entry, shell: str) -> bool:
    return HOOKS[entry.client].get("windows_shell", "any") in ("any", shell)


def starts(entry: Entry, payload: str) -> Iterator[tuple[str, list[str], str]]:
    """The name, arguments and input of each way in which the entry is started."""
    hooks, powershell = HOOKS[entry.client], ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]
    for shell in ["dash", "bash", "zsh", *(["fish"] if entry.client == "cursor" else [])]:
        yield shell, [shell, "-c", entry.command], payload
        if hooks.get("wraps_command") and shell != "fish":
            yield f"{shell}, here-document", [shell, "-c", f"{entry.command} <<'END'\n{payload}\nEND"], ""
    if may_use(entry, "powershell"):
        after = "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }" if entry.client == "gemini" else ""
        yield "PowerShell", [*powershell, entry.on_windows + after], payload
    if hooks.get("wraps_command"):
        yield "PowerShell, piped", [*powershell, f"'{payload}' | & {{ $input | {entry.on_windows} }}"], ""


def is_refusal(entry: Entry, done: subprocess.CompletedProcess[str]) -> bool:
    """As the strictest reader takes it. Copilot also runs Claude Code's entries."""
    if done.returncode == 0:
        answer = json.loads(done.stdout.strip() or "{}")
        return bool({"deny", "block", "continue"} & set(common.strings(answer))) or "followup_message" in answer
    is_strict = bool(HOOKS[entry.client].get("blocks_on_failure")) or entry.client == "claude"
    return done.returncode == 2 or (is_strict and entry.event == "PreToolUse")


def should_refuse(source: str, entry: Entry, shell: str, has_terret: bool, is_forbidden: bool) -> bool:
    if has_terret:
        return is_forbidden
    if source == "closed":
        return True
    # Claude Code takes PowerShell only where there is no Git, and so no `sh` for a script.
    if entry.client == "claude":
        return is_forbidden and not shell.startswith("PowerShell")
    return is_forbidden and "without-terret" in entry.command


def check(source: str) -> None:
    folder = common.project()
    entries = synced(source, folder)
    pwsh = shutil.which("pwsh") or "pwsh"
    lines = [it.on_windows for it in entries if may_use(it, "powershell")]
    faults = run(pwsh, "-NoProfile", "-Command", ONLY_OLD_SYNTAX, cwd=folder, stdin=json.dumps([*lines, "a || b"]))
    equal(faults.stdout, "OrOr: a || b\n", f"{source}: {len(lines)} entries use nothing that PowerShell 5.1 lacks")
    calls = [payloads(f"touch {name}", folder) for name in ("a", "forbidden")]
    for entry in entries:
        wrong, shells = [], set()
        for has_terret, is_forbidden in [(True, True), (False, False), (True, False), (False, True)]:
            is_gate = entry.event == "PreToolUse"
            if not is_gate and has_terret != is_forbidden:
                continue
            path = f"{common.TERRET.parent}:/usr/bin:/bin" if has_terret else "/usr/bin:/bin"
            wanted = should_refuse(source, entry, "", has_terret, is_forbidden) if is_gate else None
            for shell, (program, *arguments), stdin in starts(entry, calls[is_forbidden][entry.client]):
                program = shutil.which(program) or program
                done = run(program, *arguments, cwd=folder, code=None, env={"PATH": path}, stdin=stdin)
                if is_gate or (entry.client == "claude" and not has_terret):
                    wanted = should_refuse(source, entry, shell, has_terret, is_forbidden or entry.event == "Stop")
                elif wanted is None:
                    wanted = is_refusal(entry, done)
                shells.add(shell)
                if is_refusal(entry, done) != wanted:
                    wrong.append((shell, has_terret, is_forbidden, done.returncode, done.stdout, done.stderr))
        expect(not wrong, f"{source}: {entry.client} {entry.event} in {len(shells)} ways", (entry, *wrong))


def script_file(source: str) -> None:
    """Cline's extension starts a file with PowerShell on Windows."""
    folder = common.project()
    common.write(folder / ".terret", {**SOURCES[source], "terret.toml": "clients = ['cline']\n"})
    terret("sync", cwd=folder)
    start = [shutil.which("pwsh") or "pwsh", "-NoProfile", "-File", ".clinerules/hooks/PreToolUse.ps1"]
    refused = []
    for path in (f"{common.TERRET.parent}:/usr/bin:/bin", "/usr/bin:/bin"):
        for command in ("touch a", "touch forbidden"):
            payload = {"preToolUse": {"toolName": "execute_command", "parameters": {"command": command}}}
            done = run(*start, cwd=folder, env={"PATH": path}, stdin=json.dumps(payload))
            refused.append(json.loads(done.stdout.strip() or "{}").get("cancel", False))
    without = {"hook": [False, False], "closed": [True, True], "restriction": [False, True]}[source]
    equal(refused, [False, True, *without], f"{source}: cline's script for PowerShell, with terret and without")


if __name__ == "__main__":
    for name in SOURCES:
        check(name)
        script_file(name)
    common.finish()
