"""Real clients at user scope with their folders moved, with an item at both scopes, bound, and in a package."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import Witnessed, equal, expect, finish, project, run, scratch, terret, terret_json, witness, write

# Each program, with the surface that it is and the variable that moves its folder.
CLIENTS = {
    "claude": ("claude", "CLAUDE_CONFIG_DIR"),
    "codex": ("codex", "CODEX_HOME"),
    "copilot": ("copilot.cli", "COPILOT_HOME"),
    "gemini": ("gemini", "GEMINI_CLI_HOME"),
    "opencode": ("opencode.v1", "XDG_CONFIG_HOME"),
    "qwen": ("qwen", "QWEN_HOME"),
    "pi": ("pi", "PI_CODING_AGENT_DIR"),
    "vibe": ("vibe", "VIBE_HOME"),
    "hermes": ("hermes", "HERMES_HOME"),
    "crush": ("crush.v046", "XDG_CONFIG_HOME"),
}
# The rig signs these in through a file in their usual folder, which a link lets it reach.
SIGNED_IN_AT = {"gemini": (".gemini", ".gemini"), "pi": (".pi/agent", "")}
FIRST_FIVE = list(CLIENTS)[:5]


def source(folder: str, label: str, *clients: str) -> dict[str, str]:
    """A source with one always-on rule, one skill and one hook, each marked with `label`."""
    return {
        f"{folder}/terret.toml": f"version = 1\nclients = {json.dumps([CLIENTS[name][0] for name in clients])}\n",
        f"{folder}/rules/style.md": f"Always do as RULE-{label} says.\n",
        f"{folder}/skills/notes/SKILL.md": f"---\nname: notes\ndescription: Use for SKILL-{label}\n---\nText.\n",
        f"{folder}/hooks/{label}/hook.toml": 'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "./log.sh"\n',
        f"{folder}/hooks/{label}/log.sh": f'#!/bin/sh\necho {label} >> "$HOME/fired"\n',
    }


def fired(home: Path) -> list[str]:
    """The labels of the hooks that ran, once for each run."""
    return sorted((home / "fired").read_text().split()) if (home / "fired").exists() else []


def counts(seen: Witnessed, *marks: str) -> list[int]:
    """How often the first request holds each mark."""
    if not seen.turns:
        sys.exit(f"FAILED a client did not run: {seen.output[-2000:]}")
    return [seen.turns[0].count(mark) for mark in marks]


def delivery(report: Any, client: str, kind: str) -> Any:
    """The one delivery of this kind to the client."""
    return next(it for it in report["deliveries"] if (it["surface"], it["kind"]) == (CLIENTS[client][0], kind))


def moved(client: str) -> None:
    """With its variable naming a folder outside the home, the client gets each item once, or as reported."""
    home, elsewhere, folder, variable = scratch("home"), scratch("moved"), project(), CLIENTS[client][1]
    own = elsewhere / "terret" if variable == "XDG_CONFIG_HOME" else home / ".config/terret"
    write(own, {**source(".", "user", *CLIENTS), "AGENTS.md": "Always mind ROOT-user.\n"})
    report = terret_json("sync", "--user", cwd=folder, env={"HOME": str(home), variable: str(elsewhere)})
    if client in SIGNED_IN_AT:
        usual, inside = SIGNED_IN_AT[client]
        (home / usual).parent.mkdir(exist_ok=True)
        (home / usual).symlink_to(elsewhere / inside)
    seen = witness(client, folder, "--env", f"{variable}={elsewhere}", "--shell", "true", home=home)
    planned = []
    for kind in ("instructions", "rule", "skill", "hook"):
        found = delivery(report, client, kind)
        is_doubled = any(problem["kind"] == "duplicate" for problem in found["problems"])
        planned.append(0 if found["form"] == "none" else len(found["paths"]) if is_doubled else 1)
    got = [*counts(seen, "ROOT-user", "RULE-user", "SKILL-user"), len(fired(home))]
    equal(got, planned, f"{client} with {variable}: root text, rule, skill and hook arrive {planned} times")


def both_scopes(client: str) -> None:
    """What the project's sync says of a skill and a rule that the home has too is what the client does."""
    home, rule = scratch("home"), "Always do as RULE-both says.\n"
    folder, env = project({**source(".terret", "project", client), ".terret/rules/style.md": rule}), {"HOME": str(home)}
    write(home / ".config/terret", {**source(".", "user", client), "rules/style.md": rule})
    terret("sync", "--user", cwd=folder, env=env)
    report = terret_json("sync", cwd=folder, env=env)
    seen = witness(client, folder, "--shell", "true", home=home)
    skill, said = delivery(report, client, "skill"), json.dumps(delivery(report, client, "skill"))
    verdicts = {
        "both are loaded": [[1, 1]],
        "that one is used instead": [[1, 0]],
        "the project's is used instead": [[0, 1]],
        "either may be used": [[1, 0], [0, 1]],
    }
    allowed = [outcome for words, outcomes in verdicts.items() if words in said for outcome in outcomes]
    got = counts(seen, "SKILL-user", "SKILL-project")
    expect(got in allowed, f"{client} lists the user's and the project's skill {got} times, as reported", skill)
    problems = [problem["kind"] for problem in delivery(report, client, "rule")["problems"]]
    equal((counts(seen, "RULE-both"), problems), ([2], ["duplicate"]), f"{client} loads a rule twice, as reported")
    equal(fired(home), ["project", "user"], f"{client} runs each scope's hook once")


def bound(client: str) -> None:
    """A pack that is bound to a repository reaches the client there, with the trust that bind recorded."""
    home, folder, pack = scratch("home"), project({"README.md": "Text.\n"}), scratch("pack") / "team"
    write(pack, source(".", "bound", client))
    env = {"HOME": str(home)}
    terret("bind", pack, "--clients", CLIENTS[client][0], "--trust-folder", cwd=folder, env=env)
    terret("trust", "team", "--user", "--yes", cwd=folder, env=env)
    rule = delivery(terret_json("sync", cwd=folder, env=env), client, "rule")
    expect(rule["form"] != "none" or client == "codex" and rule["problems"], f"{client} has a rule or a report", rule)
    untrusting = ("--drop=--trust", "--drop=--trust-folder", "--env", "GEMINI_CLI_TRUST_WORKSPACE=")
    seen = witness(client, folder, *untrusting, "--shell", "true", home=home)
    got = (counts(seen, "RULE-bound", "SKILL-bound"), fired(home))
    equal(got, ([int(rule["form"] != "none"), 1], ["bound"]), f"{client} gets a bound pack's items as reported")
    equal(run("git", "status", "--porcelain", cwd=folder).stdout, "?? README.md\n", "and git sees none of it")


def package(client: str) -> None:
    """Started in a package with a source of its own, the client gets the package's items once."""
    files = {**source(".terret", "root", client), **source("api/.terret", "package", client)}
    files |= {"AGENTS.md": "Mind ROOT-root.\n", "api/AGENTS.md": "Mind ROOT-package.\n", "CLAUDE.md": "Ours.\n"}
    home, folder = scratch("home"), project(files)
    (folder / ".terret/skills/notes").rename(folder / ".terret/skills/other")
    write(folder, {".terret/skills/other/SKILL.md": "---\nname: other\ndescription: Use for SKILL-root\n---\nText.\n"})
    terret("workspace", "sync", cwd=folder, env={"HOME": str(home)})
    seen = witness(client, folder, "--cwd", "api", "--shell", "true", home=home)
    equal(counts(seen, "ROOT-package", "RULE-package", "SKILL-package"), [1, 1, 1], f"{client} gets a package's items")
    expect(max(counts(seen, "ROOT-root", "RULE-root", "SKILL-root")) <= 1, "and the repository's at most once")
    expect(fired(home) in (["package"], ["package", "root"]), "and no hook twice", fired(home))


RUNS = [(moved, name) for name in CLIENTS] + [(it, name) for it in (both_scopes, bound, package) for name in FIRST_FIVE]
with ThreadPoolExecutor(2) as pool:
    chosen = [(part, name) for part, name in RUNS if all(word in (part.__name__, name) for word in sys.argv[1:])]
    for running in [pool.submit(part, name) for part, name in chosen]:
        running.result()
finish()
