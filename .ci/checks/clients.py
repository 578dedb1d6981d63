"""What ten real clients send to their models after a sync of the usual workload, in both scopes."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import (
    REAL_CLIENTS,
    Witnessed,
    choose_clients,
    equal,
    expect,
    finish,
    project,
    scratch,
    terret_json,
    witness,
    workload,
    write,
)

# Each program, and the surface that the installed release of it is.
SURFACES = {name: name for name in (*REAL_CLIENTS, "qwen", "pi", "vibe", "hermes")} | {
    "copilot": "copilot.cli", "opencode": "opencode.v1", "crush": "crush.v046",
}
# What terret's report tells a user of Hermes to do for a project's skills.
HERMES_CURE = {".hermes/config.yaml": 'skills:\n  external_dirs: ["${PWD}/.agents/skills"]\n'}
# That release of Crush reads no instruction file in the home folder.
NO_FILE = ("crush", "user")
GUARD = {
    ".terret/hooks/guard/hook.toml": 'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "./guard.sh"\n',
    ".terret/hooks/guard/guard.sh": (
        "#!/bin/sh\ngrep -q forbidden || exit 0\necho once >> fired\necho REASON >&2\nexit 2\n"
    ),
}


def problems(delivery: Any) -> set[str]:
    return {problem["kind"] for problem in delivery["problems"]}


def compare(label: str, seen: Witnessed, deliveries: list[Any], always: set[str], *, has_file: bool) -> None:
    """The first request holds the root text, each always-on rule and each skill once, and no other rule."""
    if not expect(seen.turns, f"{label} runs", seen.output[-2000:]):
        return
    wrong = {}
    items = [found for found in deliveries if found["kind"] in ("instructions", "rule", "skill")]
    for found in items:
        name = "root" if found["kind"] == "instructions" else found["name"]
        is_due = found["kind"] == "skill" or name == "root" or name in always
        can_arrive = has_file or found["kind"] == "skill"
        count = seen.turns[0].count(f"ABOUT-{name}" if found["kind"] == "skill" else f"MARK-{name}")
        if count != int(is_due and can_arrive):
            wrong[name] = f"sent {count} times"
        elif is_due and problems(found) != (set() if can_arrive else {"unsupported"}):
            wrong[name] = f"reported as {problems(found)}"
    what = "the root text, 10 rules and 20 skills once" if has_file else "20 skills once, and the rest is reported"
    equal((len(items), wrong), (51, {}), f"{label} gets {what}")


def compare_hook(label: str, seen: Witnessed, deliveries: list[Any], folder: Path) -> None:
    guard = next(found for found in deliveries if (found["kind"], found["name"]) == ("hook", "guard"))
    log = folder / "fired"
    found = (
        log.read_text().count("once") if log.exists() else 0,
        any("REASON" in turn for turn in seen.turns),
        (folder / "forbidden").exists(),
    )
    if guard["form"] == "none":
        equal(found, (0, False, True), f"{label}: has no hooks here, as reported")
    else:
        equal(found, (1, True, False), f"{label}: the hook fires once, and its refusal holds")


def real_clients(scope: str) -> None:
    source = workload()
    choose_clients(source, *SURFACES.values())
    write(source, GUARD)
    always = {rule.stem for rule in (source / ".terret/rules").iterdir() if "globs:" not in rule.read_text()}

    def run(client: str) -> tuple[Witnessed, list[Any], Path]:
        folder, home = project(), scratch("home")
        if scope == "project":
            shutil.copytree(source, folder, dirs_exist_ok=True)
            write(home, HERMES_CURE)
        else:
            shutil.copytree(source / ".terret", home / ".config/terret")
            shutil.copy(source / "AGENTS.md", home / ".config/terret")
        report = terret_json("sync", *(["--user"] if scope == "user" else []), cwd=folder, env={"HOME": str(home)})
        own = [found for found in report["deliveries"] if found["surface"] == SURFACES[client]]
        return witness(client, folder, "--shell", "touch forbidden", home=home), own, folder

    with ThreadPoolExecutor(2) as pool:
        for client, (seen, deliveries, folder) in zip(SURFACES, pool.map(run, SURFACES), strict=True):
            label = f"{client} at {scope} scope"
            compare(label, seen, deliveries, always, has_file=(client, scope) != NO_FILE)
            compare_hook(label, seen, deliveries, folder)


real_clients("project")
real_clients("user")
finish()
