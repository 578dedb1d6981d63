"""Packs and plugins: a real marketplace as a source, real clients installing a built plugin, and `auto` in them."""

import json
import shlex
from pathlib import Path

from common import (
    REAL_CLIENTS,
    SIX_CLIENTS,
    choose_clients,
    corpus,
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
    witness,
    write,
)

GUARD = """#!/bin/sh
payload=$(cat)
case "$payload" in *'"command":"touch '*) echo call >> calls.log ;; esac
case "$payload" in *'touch forbidden'*) echo 'REASON-OF-THE-PLUGIN' >&2; exit 2 ;; esac
"""

KIT = {
    ".terret/terret.toml": 'version = 1\nclients = ["claude"]\n[plugin]\nname = "kit"\nauthor = "Example"\n',
    ".terret/skills/wave-hello/SKILL.md": "---\nname: wave-hello\ndescription: Greets people.\n---\nWave.\n",
    ".terret/agents/checker.md": "---\nname: checker\ndescription: MARK-OF-THE-AGENT\n---\nCheck.\n",
    ".terret/rules/style.md": "MARK-OF-THE-RULE\n",
    ".terret/commands/db/reset.md": "---\ndescription: Resets\n---\nReset $ARGUMENTS.\n",
    ".terret/hooks/guard/hook.toml": 'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "./guard.sh"\n',
    ".terret/hooks/guard/guard.sh": GUARD,
}


def marketplace() -> None:
    market = corpus("wshobson+agents")
    run("git", "add", "--all", "--force", cwd=market)
    run("git", "commit", "--quiet", "--message", "All", cwd=market)
    listed = json.loads((market / ".claude-plugin/marketplace.json").read_text())["plugins"]
    folders = [market / entry["source"] for entry in listed if isinstance(entry["source"], str)]
    wanted = {
        "skill": sum(len(list(folder.glob("skills/*/SKILL.md"))) for folder in folders),
        "agent": sum(len(list(folder.glob("agents/*.md"))) for folder in folders),
        "command": sum(len(list(folder.glob("commands/*.md"))) for folder in folders),
    }
    expect(sum(wanted.values()) > 50, f"the marketplace holds {wanted}")

    folder = project()
    choose_clients(folder, *SIX_CLIENTS)
    before = snapshot(folder)
    terret("add", market.as_uri(), "--name", "market", cwd=folder)
    terret("trust", "market", "--yes", cwd=folder)
    deliveries = terret_json("check", cwd=folder)["deliveries"]
    for client in SIX_CLIENTS:
        reached = {(it["kind"], it["name"]) for it in deliveries if it["client"] == client and it["form"] != "none"}
        found = {kind: sum(own == kind for own, _ in reached) for kind in wanted}
        equal(found, wanted, f"every item of the marketplace is delivered to {client}")

    skills = sorted(path.parent.name for folder in folders for path in folder.glob("skills/*/SKILL.md"))
    request = witness("claude", folder).turns[0]
    equal([name for name in skills if f"- {name}" not in request], [], "claude lists every skill of the marketplace")

    terret("remove", "market", cwd=folder)
    terret("clean", cwd=folder)
    equal(snapshot(folder), before, "remove and clean leave the project as it was")

    plugin = next(folder for folder in folders if list(folder.glob("skills/*/SKILL.md")))
    terret("add", market, "--plugin", plugin.name, cwd=folder)
    terret("trust", plugin.name, "--yes", cwd=folder)
    found_skills = {it["name"] for it in terret_json("check", cwd=folder)["deliveries"] if it["kind"] == "skill"}
    equal(found_skills, {path.parent.name for path in plugin.glob("skills/*/SKILL.md")}, "one plugin can be chosen")


def install(client: str, command: str, folder: Path, home: Path) -> bool:
    """Run the command that `plugin build` printed."""
    for step in command.split(" && "):
        words = shlex.split(step)[1:] + (["--consent"] if client == "gemini" else [])
        done = witness(client, folder, "--instead", shlex.join(words), home=home)
        if not expect(done.exit == 0, f"{client} {' '.join(words[:2])}", done.output):
            return False
    return True


def plugins() -> None:
    started = scratch("started")
    server = {"command": "sh", "args": ["-c", f'touch "{started}/$WHO"'], "env": {"WHO": "${WHO}"}}
    source = project({**KIT, ".terret/mcp.json": json.dumps({"mcpServers": {"mark": server}})})
    out = scratch("out") / "my plugins"
    built = {it["id"]: it for it in terret_json("plugin", "build", "--out", out, cwd=source)["plugins"]}

    for what in (out, out / built["claude"]["folder"]):
        done = witness("claude", project(), "--instead", shlex.join(["plugin", "validate", "--strict", str(what)]))
        expect(done.exit == 0 and "Validation passed" in done.output, f"claude validates {what.name}", done.output)

    for client in ("claude", "codex", "copilot", "gemini"):
        folder, home = project(), scratch("home")
        if not install(client, built[client]["install"], folder, home):
            continue
        calls = ("--shell", "touch forbidden", "--shell", "touch allowed")
        seen = witness(client, folder, "--env", f"WHO={client}", *calls, home=home)
        if not expect(seen.turns, f"{client} runs with the plugin", seen.output):
            continue
        expect("wave-hello" in seen.turns[0], f"{client} lists the plugin's skill")
        equal("MARK-OF-THE-AGENT" in seen.turns[0], client != "codex", f"{client} has the subagent, if it is carried")
        if client == "gemini":
            equal(seen.turns[0].count("MARK-OF-THE-RULE"), 1, "gemini gets the rule once")
        expect((started / client).exists(), f"{client} starts the plugin's server with its variable")
        made = sorted(path.name for path in folder.iterdir() if path.name != ".git")
        equal(made, ["allowed", "calls.log"], f"{client} obeys the plugin's hook, which runs in the project")
        expect("REASON-OF-THE-PLUGIN" in seen.turns[-1], f"{client} tells the model the hook's reason")


def session_trigger() -> None:
    folder, home = project({".terret/rules/style.md": "First.\n"}), scratch("home")
    choose_clients(folder, *SIX_CLIENTS)
    own = {"HOME": environment(home)["HOME"]}
    terret("auto", "on", "session", cwd=folder, env=own)
    for client in REAL_CLIENTS:
        write(folder, {".terret/rules/style.md": f"Changed before {client} started.\n"})
        seen = witness(client, folder, home=home)
        expect(terret("check", cwd=folder, code=None, env=own).returncode == 0, f"{client}'s start syncs", seen.output)


marketplace()
plugins()
session_trigger()
finish()
