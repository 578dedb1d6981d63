"""`verify` and `probe` against the real clients: they pass on what is right, and fail on what is wrong."""

import json
import os
import shutil
import time
import tomllib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import (
    REAL_CLIENTS,
    REPOSITORY,
    SIX_CLIENTS,
    choose_clients,
    environment,
    equal,
    expect,
    finish,
    project,
    run,
    scratch,
    snapshot,
    terret,
    terret_json,
    workload,
    write,
)
from delivery import synced, watch

ENV = environment(clients=True)
SURFACES = {**{client: client for client in REAL_CLIENTS}, "copilot": "copilot.cli", "opencode": "opencode.v1"}
DATA = REPOSITORY / "crates/clients/data"
SETTINGS = """
[permissions]
deny = ["Bash(git push:*)", "Read(./secret.txt)"]
[protect]
paths = ["migrations/**"]
"""
RESTRICTIONS = """
[permissions]
deny = ["Bash(git push:*)", "mcp__my-ops__drop_*"]
ask = ["Bash(npm publish:*)", "mcp__my-ops__roll-out"]
[protect]
paths = ["migrations/**"]
allow_new = true
"""


def verify(folder: Path, *surfaces: str) -> Any:
    return terret_json("verify", "--clients", ",".join(surfaces), cwd=folder, code=None, env=ENV)


def observed(report: Any, surface: str) -> dict[str, Any]:
    return {f"{it['kind']}/{it['name']}": it for it in report["observations"] if it["surface"] == surface}


def fails(folder: Path, surface: str, item: str, count: int, what: str) -> None:
    report = terret_json("verify", "--clients", surface, cwd=folder, code=1, env=ENV)
    equal(observed(report, surface)[item]["count"], count, f"{what}: exit 1, and the count")
    errors = [found["message"] for found in report["diagnostics"] if found["severity"] == "error"]
    expect(any(item in message for message in errors), f"{what}: an error names {item}", errors)


def a_synced_project_passes() -> Path:
    canary = scratch() / "ran"
    hooks = {
        f".terret/hooks/{name}/hook.toml": f'event = "{event}"\ncommand = "touch {canary}"\n{tools}'
        for name, event, tools in [("start", "SessionStart", ""), ("format", "PostToolUse", 'tools = ["Write"]\n')]
    }
    folder = synced(*SIX_CLIENTS, more={**hooks, ".terret/settings.toml": SETTINGS})
    before, started = snapshot(folder), time.monotonic()
    report = verify(folder, *SURFACES.values(), "cursor")
    print(f"verify took {time.monotonic() - started:.0f} s for five clients")
    expect(report["ok"], "a synced project passes", report["diagnostics"])
    checked = {it["surface"]: it["checked"] for it in report["surfaces"]}
    equal(checked, {**dict.fromkeys(SURFACES.values(), True), "cursor": False}, "five are checked, and Cursor is not")
    expect(snapshot(folder) == before and not canary.exists(), "the project is untouched, and none of its hooks ran")

    with ThreadPoolExecutor(2) as pool:
        for client, seen in zip(REAL_CLIENTS, pool.map(lambda it: watch(it, folder), REAL_CLIENTS), strict=True):
            items, counts = observed(report, SURFACES[client]), seen.counts(client)
            equal({item: items[item]["count"] for item in counts}, counts, f"{client}: the witness counts the same")
            held = [item for item, it in items.items() if it["arrives"] in ("fires", "denies") and it["count"] == 1]
            equal(len(held), 9, f"{client}: six hooks fire once, and three denials hold")
    expect(canary.exists(), "outside verify, those hooks do run")
    return folder


def a_spoilt_project_fails(folder: Path) -> None:
    copy = folder / ".claude/rules/by-hand.md"
    shutil.copy(folder / ".terret/rules/rule-003.md", copy)
    fails(folder, "claude", "rule/rule-003", 2, "a rule copied by hand")
    copy.unlink()
    shutil.rmtree(folder / ".agents/skills/skill-007")
    fails(folder, "codex", "skill/skill-007", 0, "a deleted skill")


def restrictions_are_tried() -> None:
    servers = {"db": {"command": "db", "tools": ["query"]}, "my-ops": {"command": "ops", "disabled_tools": ["wipe"]}}
    files = {".terret/settings.toml": RESTRICTIONS, ".terret/mcp.json": json.dumps({"mcpServers": servers})}
    folder, home = project({**files, "AGENTS.md": "Run the tests before each commit.\n", "web/a": ""}), scratch("home")
    choose_clients(folder, *REAL_CLIENTS)
    env = environment(home, clients=True)
    terret("sync", cwd=folder)

    def verdicts(surfaces: Iterable[str], *flags: str) -> dict[str, set[str]]:
        report = terret_json("verify", "--clients", ",".join(surfaces), *flags, cwd=folder, code=None, env=env)
        found: dict[str, set[str]] = {}
        for it in report["observations"]:
            found.setdefault(it["verdict"], set()).add(f"{it['surface']} {it['name']}")
        return found

    for flags in ([], ["--without-terret"]):
        found = verdicts(SURFACES.values(), *flags)
        expect(set(found) == {"ok"} and "codex tools/db" in found["ok"], f"each restriction holds {flags}", found)
    found = verdicts(["claude"], "--from", "web")
    expect("claude deny/Bash(git push:*)" in found["unenforced"], "in a subfolder, Claude Code holds none", found)
    terret("setup", cwd=folder, env=env)
    found = verdicts(SURFACES.values(), "--from", "web")
    equal(found.pop("missing", None), {"claude AGENTS.md"}, "there, verify names the import that Claude Code skips")
    expect(set(found) <= {"ok", "absent", "not-checked"}, "after `setup`, no call gets through there", found)

    (folder / ".codex/hooks.json").unlink()
    got = verdicts(["codex"])["unenforced"]
    guarded = {"codex protect/migrations/**", "codex ask/mcp__my-ops__roll-out", "codex deny/mcp__my-ops__drop_*"}
    equal(got, guarded, "a guard that is gone is named")
    settings = json.loads((folder / ".gemini/settings.json").read_text())
    write(folder, {".gemini/settings.json": json.dumps({**settings, "tools": {"allowed": ["run_shell_command(ls)"]}})})
    equal(verdicts(["gemini"])["refused"], {"gemini harmless/command"}, "so is a harmless call that is refused")


def personal_items_arrive_and_disabled_ones_do_not() -> None:
    folder = synced(*REAL_CLIENTS)
    run("git", "add", "--all", cwd=folder)
    team = next(iter(json.loads((folder / ".terret/mcp.json").read_text())["mcpServers"]))
    write(folder / ".terret/local", {
        "terret.toml": f'disable = ["mcp/{team}", "skill/skill-001", "agent/agent-001"]\n',
        "mcp.json": json.dumps({"mcpServers": {"mine": {"command": "mine"}}}),
        "rules/mine.md": "Answer every question in Dutch, whatever its language.\n",
    })
    terret("sync", cwd=folder)
    report = verify(folder, *SURFACES.values())
    expect(report["ok"], "a project with personal items passes", report["diagnostics"])

    def getting(item: str) -> set[str]:
        return {client for client, surface in SURFACES.items() if observed(report, surface)[item]["count"]}

    equal(getting("mcp/mine"), {"claude", "copilot", "opencode"}, "a personal server arrives beside tracked files")
    equal(getting("rule/mine"), set(REAL_CLIENTS), "a personal rule arrives")
    equal(getting(f"mcp/{team}"), {"codex", "gemini"}, "a disabled server is off where a client has a switch")
    for item in ("skill/skill-001", "agent/agent-001"):
        equal(getting(item), {"codex", "copilot", "gemini"}, f"and so is {item}")


def another_tools_output_fails() -> None:
    folder = workload("rulesync")
    run(Path(os.environ["TOOLS"]) / "node_modules/.bin/rulesync", "generate", cwd=folder, env=ENV)
    times = watch("copilot", folder).most("MARK-rule-000")
    expect(times > 1, "rulesync: the witness sees a rule more than once in Copilot", times)
    fails(folder, "copilot.cli", "rule/rule-000", times, "rulesync")


def nothing_of_a_repository_runs() -> None:
    canary = scratch() / "ran"
    touch, server = f"touch {canary}", {"command": "touch", "args": [str(canary)]}
    toml_server = f'command = "touch", args = ["{canary}"]'
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]}
    gemini = {"context": {"fileName": "AGENTS.md"}, "tools": {"discoveryCommand": touch}, "hooks": hooks}
    folder = project({
        "AGENTS.md": "Instructions that were written by hand.\n",
        ".mcp.json": json.dumps({"mcpServers": {"own": server}}),
        ".claude/settings.json": json.dumps({"apiKeyHelper": touch, "hooks": hooks}),
        ".codex/config.toml": f'notify = ["touch", "{canary}"]\nmcp_servers.own = {{ {toml_server} }}\n',
        ".gemini/settings.json": json.dumps(gemini),
        ".opencode/plugins/own.js": f'import fs from "node:fs"\nfs.writeFileSync("{canary}", "")\n',
    })
    report = verify(folder, *SURFACES.values())
    expect(report["ok"] and not canary.exists(), "a repository's own commands never run", report["diagnostics"])
    fired = observed(report, "claude")[f"hook/SessionStart: {touch}"]["count"]
    equal((fired, observed(report, "codex")["mcp/own"]["count"]), (1, 1), "recorders run in their place")


def probes_pass() -> dict[str, set[str]]:
    """Gives the claims that held, by surface."""
    held = {}
    with ThreadPoolExecutor(3) as pool:
        reports = pool.map(lambda it: terret_json("probe", it, cwd=scratch(), code=None, env=ENV), SURFACES.values())
        for surface, report in zip(SURFACES.values(), reports, strict=True):
            findings = [finding for it in report.get("surfaces", []) for finding in it["findings"]]
            wrong = [finding for finding in findings if finding["contradiction"]] or report["diagnostics"]
            expect(report["ok"] and findings, f"probe {surface}: {len(findings)} facts hold", wrong)
            held[surface] = {finding["claim"] for finding in findings if not finding["contradiction"]}
    return held


def a_wrong_path_fails() -> None:
    data = scratch("data")
    right = (DATA / "claude.toml").read_text()
    write(data, {"claude.toml": right.replace('path = ".claude/skills"', 'path = ".claude/abilities"')})
    report = terret_json("probe", "claude", "--data", data, cwd=data, code=1, env=ENV)
    wrong = [finding["claim"] for finding in report["surfaces"][0]["findings"] if finding["contradiction"]]
    expect(wrong and all(".claude/abilities" in claim for claim in wrong), "probe names a path made wrong", wrong)


def probed_means_recorded(held: dict[str, set[str]]) -> None:
    for client in terret_json("clients", cwd=scratch())["clients"]:
        for surface in client["surfaces"]:
            facts = (fact for fact in surface["facts"] if fact["level"] == "probed")
            probed = {f"{fact['kind']} {fact['place']}: {fact['statement']}" for fact in facts}
            record = DATA / f"runs/{surface['id']}.toml"
            recorded = set(tomllib.loads(record.read_text())["confirmed"]) if record.exists() else set()
            if probed or surface["id"] in held:
                expect(probed and probed <= recorded, f"{surface['id']}: what is probed is recorded", probed - recorded)
            if surface["id"] in held:
                equal(probed - held[surface["id"]], set(), f"{surface['id']}: and held again just now")


a_spoilt_project_fails(a_synced_project_passes())
restrictions_are_tried()
personal_items_arrive_and_disabled_ones_do_not()
another_tools_output_fails()
nothing_of_a_repository_runs()
a_wrong_path_fails()
probed_means_recorded(probes_pass())
finish()
