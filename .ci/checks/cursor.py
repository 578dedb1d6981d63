"""What can be checked of Cursor without an account: what its SDK loads, and the form of the runner's answers."""

import json
import re
from itertools import combinations
from pathlib import Path
from typing import Any

from common import REPOSITORY, choose_clients, equal, project, run, run_parts, scratch, terret, terret_json
from launched import EDITORS, ISOLATED, PATH

# Each has a folder or file that Cursor reads too.
NEIGHBOURS = ("claude", "codex", "grok", "gemini")
SOURCE = {
    "AGENTS.md": "Run the tests.\n",
    "web/AGENTS.md": "Keep the pages small.\n",
    "web/index.ts": "",
    ".terret/rules/always.md": "Make one commit for each change.\n",
    ".terret/rules/scoped.md": "---\ndescription: For TypeScript\nglobs: ['**/*.ts']\n---\nUse strict types.\n",
    ".terret/rules/picked.md": "---\ndescription: For releases\non_demand: true\n---\nTag the release.\n",
    ".terret/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships a release\n---\nShip it.\n",
    ".terret/commands/explain.md": "---\ndescription: Explains a file\n---\nExplain $ARGUMENTS.\n",
    ".terret/local/rules/mine.md": "Answer in Dutch.\n",
}
# The keys that cursor.com/docs/hooks gives the answer to each event.
KEYS = {
    "sessionStart": {"env", "additional_context"},
    "beforeSubmitPrompt": {"continue", "user_message"},
    "preToolUse": {"permission", "user_message", "agent_message", "updated_input"},
    "postToolUse": {"updated_mcp_tool_output", "additional_context"},
    "subagentStart": {"permission", "user_message"},
    "subagentStop": {"followup_message"},
    "stop": {"followup_message"},
}


def predicted(folder: Path) -> tuple[int, int]:
    """How many files of instructions and rules, and of skills, terret says that Cursor gets."""
    deliveries = terret_json("sync", cwd=folder)["deliveries"]
    paths = {path for it in deliveries if it["surface"] == "cursor" for path in it["paths"]}
    skills = {path for path in paths if path.endswith("/SKILL.md")}
    # The SDK also counts a copy that is for another client, and that its key hides from Cursor's model.
    facts = terret_json("clients", "cursor", cwd=folder)["clients"][0]["surfaces"][0]["facts"]
    places = [it["place"] for it in facts if it["slot"] and (it["kind"], it["scope"]) == ("skill", "project")]
    copies = [file for place in places for file in folder.glob(f"{place}/*/SKILL.md")]
    hidden = {str(file.relative_to(folder)) for file in copies if "disable-model-invocation: true" in file.read_text()}
    # Its page says that it takes each of these for the nested instructions of a folder `.claude`.
    bridges = list(folder.glob("**/.claude/CLAUDE.md"))
    return len(paths - skills) + len(bridges), len(skills | hidden)


def layouts() -> None:
    sets = [("cursor", *others) for size in range(len(NEIGHBOURS) + 1) for others in combinations(NEIGHBOURS, size)]
    sets += [("cursor", "copilot"), ("cursor", "claude", "codex", "copilot", "gemini", "opencode")]
    folders = {project(SOURCE): clients for clients in sets}
    wanted = {}
    for folder, clients in folders.items():
        choose_clients(folder, *clients)
        wanted[folder] = predicted(folder)
    script: list[str | Path] = ["sh", "-c", 'node "$@" 2>&1', "-", REPOSITORY / ".ci/js/cursor.mjs", EDITORS, *folders]
    logs = run(*ISOLATED, *script, cwd=scratch(), env={"PATH": PATH}).stdout.split("FOLDER ")[1:]
    for (folder, clients), log in zip(folders.items(), logs, strict=True):
        services = ("LocalCursorRulesService", "AgentSkillsCursorRulesService")
        found = tuple(int(re.findall(rf"{name} load completed.*?ruleCount\D+(\d+)", log)[-1]) for name in services)
        equal(found, wanted[folder], f"{'+'.join(clients)}: {found[0]} rules and {found[1]} skills are predicted")


def answer(event: str, script: str) -> tuple[str, Any]:
    """Cursor's name of the event, and what the entry that `sync` wrote prints for a hook with this script."""
    folder = project({
        ".terret/hooks/a/hook.toml": f'event = "{event}"\ncommand = "./run.sh"\n',
        ".terret/hooks/a/run.sh": f"#!/bin/sh\n{script}\n",
    })
    choose_clients(folder, "cursor")
    terret("sync", cwd=folder)
    [(native, [entry])] = json.loads((folder / ".cursor/hooks.json").read_text())["hooks"].items()
    payload = {
        "hook_event_name": native, "conversation_id": "1", "cursor_version": "3", "workspace_roots": [str(folder)],
        "tool_name": "Shell", "tool_input": {"command": "ls", "cwd": ""}, "loop_count": 0,
    }
    printed = run("sh", "-c", entry["command"], cwd=folder, stdin=json.dumps(payload)).stdout
    return native, json.loads(printed) if printed else None


def answers() -> None:
    refuse, context = "echo why >&2; exit 2", """echo '{"additionalContext": "more"}'"""
    for event, script, wanted in [
        ("SessionStart", context, {"additional_context": "more"}),
        ("UserPromptSubmit", refuse, {"continue": False, "user_message": "why"}),
        ("PreToolUse", refuse, {"permission": "deny", "user_message": "why", "agent_message": "why"}),
        ("PreToolUse", """echo '{"updatedInput": {"command": "pwd"}}'""", {"updated_input": {"command": "pwd"}}),
        ("PreToolUse", "true", {}),
        ("PostToolUse", context, {"additional_context": "more"}),
        ("SubagentStart", "true", {}),
        ("SubagentStop", refuse, {"followup_message": "why"}),
        ("Stop", refuse, {"followup_message": "why"}),
    ]:
        native, found = answer(event, script)
        equal((found, set(found or {}) - KEYS[native]), (wanted, set()), f"{native} gets {json.dumps(wanted)}")
    # Cursor takes `ask` before a tool for leave to go on.
    _, found = answer("PreToolUse", """echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'""")
    equal(found["permission"], "deny", "a question becomes a refusal")


run_parts(layouts, answers)
