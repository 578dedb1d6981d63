"""Nested instructions and glob rules reach the real clients once, with the first file that they are for.

Everything is counted in the requests that the witness recorded, so this check does not rest on `terret verify`.
"""

import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from common import (
    REAL_CLIENTS,
    SIX_CLIENTS,
    choose_clients,
    equal,
    expect,
    project,
    run,
    run_parts,
    scratch,
    terret,
    witness,
    write,
)

CODE = (
    "notes.txt",
    "pkg/api/a.txt",
    "pkg/api/a.sql",
    "pkg/api/b.sql",
    "pkg/api/db/a.txt",
    "pkg/web/a.txt",
    "a.css",
    "a.go",
)
FOLDERS = {"root": "", "api": "pkg/api/", "db": "pkg/api/db/", "web": "pkg/web/", "idle": "pkg/idle/"}
RULES = {"sql": "pkg/api/**/*.sql", "css": "**/*.css", "go": "**/*.go", "unused": "**/*.rs"}

READ = {
    "claude": ("Read", "file_path"),
    "copilot": ("view", "path"),
    "gemini": ("read_file", "file_path"),
    "opencode": ("read", "filePath"),
}
SKILL = {"gemini": "activate_skill", "opencode": "skill"}
# What lets a client that is started in a package read the rest of the repository.
WHOLE_REPOSITORY = {
    "claude": ["--add-dir", "{root}"],
    "copilot": ["--allow-all-paths"],
    "gemini": ["--include-directories", "{root}"],
}

Step = tuple[Any, list[str]]


def monorepo(instructions: str = "AGENTS.md", rules: str = ".terret/rules") -> Path:
    files = {file: "Some code.\n" for file in CODE}
    files |= {
        f"{folder}{instructions}": f"# About {name}\n\nMARK-{name} holds here.\n" for name, folder in FOLDERS.items()
    }
    files |= {
        f"{rules}/{name}.md": f'---\npaths: ["{glob}"]\n---\n\nMARK-{name} holds.\n' for name, glob in RULES.items()
    }
    return project(files)


def synced() -> Path:
    folder = monorepo()
    choose_clients(folder, *REAL_CLIENTS)
    terret("sync", cwd=folder)
    return folder


def read(client: str, file: Path) -> Any:
    """Codex has only its shell, and mostly says in which folder to run a command."""
    if client == "codex":
        return {"name": "exec_command", "args": {"cmd": f"sed -n 1,200p {file.name}", "workdir": str(file.parent)}}
    tool, argument = READ[client]
    return {"name": tool, "args": {argument: str(file)}}


def load_skill(client: str, folder: Path, name: str) -> Any:
    if client in SKILL:
        return {"name": SKILL[client], "args": {"name": name}}
    return read(
        client, next(it for top in (".codex", ".agents") if (it := folder / top / f"skills/{name}/SKILL.md").exists())
    )


def follow(label: str, client: str, folder: Path, start: list[str], steps: list[Step], *args: str) -> None:
    """Each step is a call, with the texts that must come with it. The first request has the root's and `start`."""
    seen = witness(client, folder, *(f"--call={json.dumps(call)}" for call, _ in steps), *args)
    counts = [Counter(re.findall(r"MARK-(\w+)", turn)) for turn in seen.turns]
    came = [sorted((now - before).elements()) for before, now in zip([Counter(), *counts], counts, strict=False)]
    wanted = [sorted(["root", *start]), *(texts for _, texts in steps)]
    equal(came, wanted, f"{client}, {label}: each text comes once, with its first file")


def from_top(label: str, client: str, folder: Path) -> None:
    touches: Mapping[str, list[str]] = {
        "notes.txt": [],
        "pkg/api/a.txt": ["api"],
        "pkg/api/a.sql": ["sql"],
        "pkg/api/b.sql": [],
        "pkg/api/db/a.txt": ["db"],
        "pkg/web/a.txt": ["web"],
    }
    follow(label, client, folder, [], [(read(client, folder / file), texts) for file, texts in touches.items()])


def root() -> None:
    for client in REAL_CLIENTS:
        from_top("at the root", client, synced())


def package() -> None:
    touches: Mapping[str, list[str]] = {
        "a.txt": [],
        "a.sql": ["sql"],
        "b.sql": [],
        "db/a.txt": ["db"],
        "../web/a.txt": ["web"],
    }
    for client in REAL_CLIENTS:
        folder = synced()
        steps = [(read(client, (folder / "pkg/api" / file).resolve()), texts) for file, texts in touches.items()]
        args = [f"--arg={word.format(root=folder)}" for word in WHOLE_REPOSITORY.get(client, [])]
        follow("in a package", client, folder, ["api"], steps, "--cwd", "pkg/api", *args)


def approved_imports() -> None:
    """Once Claude Code follows the root's import itself, the hook must not add the text."""
    folder, linked = synced(), scratch("worktree")
    run("git", "add", "--all", cwd=folder)
    run("git", "commit", "--quiet", "--message", "start", cwd=folder)
    run("git", "worktree", "add", "--quiet", "-b", "task", linked, cwd=folder)
    for label, checkout in (("checkout", folder), ("worktree", linked)):
        for is_approved in (False, True):
            home = scratch("home")
            answers = {str(folder): {"hasClaudeMdExternalIncludesApproved": is_approved}}
            write(home, {".claude.json": json.dumps({"projects": answers})})
            seen = witness("claude", checkout, "--cwd", "pkg/api/db", home=home)
            came = sorted(re.findall(r"MARK-(\w+)", seen.turns[0]))
            equal(came, ["api", "db", "root"], f"claude, deep in a {label}, approved {is_approved}: once each")


def package_homes() -> None:
    files = {file: "Some code.\n" for file in CODE} | {
        "AGENTS.md": "MARK-root holds here.\n",
        "pkg/web/.claude/rules/all.md": "MARK-web holds.\n",
        "pkg/api/.claude/rules/db.md": '---\npaths: ["db/**"]\n---\n\nMARK-db holds.\n',
        "pkg/api/.cursor/rules/all.mdc": "---\nalwaysApply: true\n---\n\nMARK-api holds.\n",
        "pkg/api/.github/instructions/sql.instructions.md": '---\napplyTo: "*.sql"\n---\n\nMARK-sql holds.\n',
        "pkg/idle/.claude/rules/all.md": "MARK-idle holds.\n",
    }
    for client in REAL_CLIENTS:
        folder = project(files)
        terret("init", "--clients", ",".join(SIX_CLIENTS), cwd=folder)
        from_top("from the packages' own rules", client, folder)


def worktree() -> None:
    for client in REAL_CLIENTS:
        folder, linked = synced(), scratch("worktree")
        run("git", "add", "--all", cwd=folder)
        run("git", "commit", "--quiet", "--message", "start", cwd=folder)
        run("git", "worktree", "add", "--quiet", "-b", "task", linked, cwd=folder)
        from_top("in a worktree", client, linked)


def homes() -> None:
    for client in REAL_CLIENTS:
        folder = monorepo("CLAUDE.md", ".claude/rules")
        terret("init", "--clients", ",".join(REAL_CLIENTS), cwd=folder)
        from_top("from Claude Code's files", client, folder)


def either_way() -> None:
    """A text that the model took for itself is not added, and one that was added is not given again."""
    for client in ("codex", *SKILL):
        folder = synced()
        steps = [(load_skill(client, folder, "css"), ["css"]), (read(client, folder / "a.css"), [])]
        steps += [(read(client, folder / "a.go"), ["go"]), (load_skill(client, folder, "go"), [])]
        if client == "codex":
            steps += [
                (read(client, folder / "pkg/web/AGENTS.md"), ["web"]),
                (read(client, folder / "pkg/web/a.txt"), []),
            ]
            steps += [
                (read(client, folder / "pkg/api/a.txt"), ["api"]),
                (read(client, folder / "pkg/api/AGENTS.md"), []),
            ]
        follow("by skill and by hook", client, folder, [], steps)


def long_text() -> None:
    folder = synced()
    write(folder, {"pkg/web/AGENTS.md": "".join(f"LINE-{number} of a long text.\n" for number in range(1000))})
    seen = witness("codex", folder, f"--call={json.dumps(read('codex', folder / 'pkg/web/a.txt'))}")
    equal(seen.turns[-1].count("LINE-"), 1000, "codex: a long text is not cut")


def without_terret() -> None:
    for client in ("codex", *SKILL):
        folder = synced()
        seen = witness(client, folder, f"--call={json.dumps(read(client, folder / 'pkg/api/a.sql'))}", on_path=False)
        # Gemini CLI may log that it could not time its own start.
        errors = re.findall(r"(?im)^(?!\[STARTUP\]).*(?:not found|fail|error).*$", seen.output)
        equal((seen.exit, errors), (0, []), f"{client}, without terret: no error")
        expect(
            "Some code." in seen.turns[-1] and RULES["sql"] in seen.turns[0],
            f"{client}: the rule is offered as a skill",
        )
        expect(client != "codex" or "folder-instructions" in seen.turns[0], f"{client}: nested files have a way too")


if __name__ == "__main__":
    run_parts(root, package, approved_imports, worktree, homes, package_homes, either_way, long_text, without_terret)
