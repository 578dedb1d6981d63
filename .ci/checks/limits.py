"""Input beyond a stated limit is refused by name, and input just below it is handled, in little memory and time."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from common import TERRET, choose_clients, expect, finish, project, run, write

KIB, MIB = 1024, 1024 * 1024
# The kernel ends a run that passes either, so no result depends on how busy the machine is.
CAPS = ("prlimit", f"--data={512 * MIB}", "--cpu=30", "--")
RULE = ".terret/rules/a.md"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}*a{n}]\n" for n in range(9))


def sparse(name: str, size: int) -> Callable[[Path], None]:
    """Makes a file of this size that takes no room."""

    def make(folder: Path) -> None:
        write(folder, {name: ""})
        os.truncate(folder / name, size)

    return make


def nested(opening: str, closing: str, depth: int) -> str:
    """A value this deep."""
    return opening * depth + "1" + closing * depth


def check(what: str, files: Mapping[str, str], says: str | None, more: Callable[[Path], None] | None = None) -> None:
    """Expect `terret check` to refuse with these words, or with None to get through."""
    folder = project({".terret/mcp.json": '{"mcpServers": {"a": {"command": "a"}}}', **files})
    choose_clients(folder, "claude", "codex", "cursor")
    if more:
        more(folder)
    done = run(*CAPS, TERRET, "check", cwd=folder, code=None)
    holds = done.returncode == 1 if says is None else done.returncode == 2 and says in done.stderr
    expect(holds, f"{what} is {'refused' if says else 'handled'}", (done.returncode, done.stderr[:500]))


check("frontmatter over 64 KiB", {RULE: f"---\ndescription: {'x' * 65 * KIB}\n---\n"}, "64 KiB")
check("an alias bomb", {RULE: f"---\nmetadata:\n  {ALIASES}---\n"}, "too many values")
check("deep frontmatter", {RULE: f"---\nmetadata: {nested('[', ']', 10_000)}\n---\n"}, "64")
check("deep JSON in the source", {".terret/mcp.json": nested('{"a":', "}", 100_000)}, "64")
check("deep JSON in a client's file", {".mcp.json": nested('{"a":[', "]}", 100_000)}, "64")
check("deep TOML in a client's file", {".codex/config.toml": f"a = {nested('[', ']', 100_000)}\n"}, "64")
check("a long dotted key in a client's file", {".codex/config.toml": f"{'a.' * 100_000}a = 1\n"}, "64")
check("folders 70 deep", {f".terret/rules/{'d/' * 70}a.md": "Text\n"}, "64")
check("a text item over 4 MiB", {RULE: "word\n" * MIB}, "4 MiB")
SKILL = {".terret/skills/a/SKILL.md": "---\nname: a\ndescription: A\n---\n"}
check("a skill's file of 8 GiB", SKILL, "64 MiB", sparse(".terret/skills/a/data", 8192 * MIB))
check("a client's file of 8 GiB", {}, "64 MiB", sparse(".mcp.json", 8192 * MIB))
check("a ledger of 8 GiB", {}, "64 MiB", sparse(".terret/ledger", 8192 * MIB))
check("a source of 100,001 rules", {f".terret/rules/{n // 1000}/{n}.md": "x" for n in range(100_001)}, "100,000")
SERVERS = {"mcpServers": {f"s{n}": {"command": "a"} for n in range(100_001)}}
check("a source of 100,001 servers", {".terret/mcp.json": json.dumps(SERVERS)}, "100,000")

for scrap in ("{{", "{{terret.", "<!--", "<!-- terret:", "` <!-- terret:end -->`", "@a ", " !`a`", "$ARGUMENTS["):
    line = "{{terret.client}} <!-- terret:only claude --><!-- terret:end -->" + scrap * (MIB // len(scrap))
    check(f"a line of 1 MiB of {scrap!r}", {".terret/commands/a.md": line, "CLAUDE.md": line}, None)
check("a glob of 60 KiB of braces", {RULE: f"---\nglobs: a{'{a,b}' * 12 * KIB}\n---\nText\n"}, None)

guarded = project({".terret/settings.toml": '[permissions]\ndeny = ["Bash(git push:*)"]\n'})
choose_clients(guarded, "codex")
for what, command, says in (
    ("over 64 MiB", "x" * 65 * MIB, "64 MiB"),
    ("nested 100,000 deep", f"{'$(' * 100_000}git push{')' * 100_000}", "git push"),
):
    payload = json.dumps({"tool_name": "Bash", "tool_input": {"command": command}})
    done = run(*CAPS, TERRET, "hook", "run", "PreToolUse", "--client", "codex", cwd=guarded, code=None, stdin=payload)
    answer = done.stdout + done.stderr
    expect(done.returncode in (0, 2) and says in answer, f"a hook payload {what} is answered", answer[:500])
finish()
