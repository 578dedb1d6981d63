"""`init` on real repositories: it only adds, it still shares, it can be undone, and no client is worse off.

The repositories are the corpus, or else the git directories that the file $REPOSITORIES lists, one to a line.
$RELEASED is the last release's program; without it, the comparisons with that release are skipped.
Nothing of a repository is run: the real clients see a copy without its hooks, servers, plugins and scripts.
"""

import json
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from common import (
    CORPUS,
    REAL_CLIENTS,
    SIX_CLIENTS,
    TERRET,
    commit,
    corpus,
    equal,
    expect,
    project,
    run,
    run_parts,
    scratch,
    snapshot,
    strings,
    terret,
    terret_json,
    witness,
)
from native import (
    FOLDERS,
    FRONTMATTER,
    OPENCODE,
    files_in,
    harmless,
    is_document,
    lines_in,
    loaded,
    parsed,
    prose,
    servers,
    text,
)

LISTED, RELEASED = os.environ.get("REPOSITORIES"), os.environ.get("RELEASED")
ARCHIVES = [path.name.removesuffix(".tar.gz") for path in sorted(CORPUS.glob("*+*"))]
REPOSITORIES = Path(LISTED).read_text().splitlines() if LISTED else ARCHIVES
INSTRUCTIONS = re.compile(r"(^|/)((AGENTS|AGENTS\.override|CLAUDE|GEMINI|copilot-instructions)\.md|\.cursorrules)$")
BLOCK = re.compile(r"^[^\n]*terret:begin.*?terret:end[^\n]*", re.DOTALL | re.MULTILINE)
# The source of another tool is migrated, and what that tool generated is replaced.
OTHER_TOOLS = (".rulesync", ".ruler", ".agnostic-ai", "apm.yml", "agents.toml")
DOCUMENT_KINDS = ("instructions", "rule", "skill", "agent", "command")
HARMS = ("loosened", "lost", "unlisted", "trigger", "changed")

Snapshot = dict[str, tuple[int, bytes]]
Item = tuple[str, str]


class Arrival(NamedTuple):
    client: str
    kind: str
    name: str


def checkout(name: str) -> Path:
    """A new repository whose one commit holds an archive of the corpus, or the HEAD of a git directory."""
    folder = project() if LISTED else corpus(name)
    if LISTED:
        (folder / ".git/objects/info/alternates").write_text(f"{Path(name).absolute()}/objects\n")
        head = run("git", "--git-dir", name, "rev-parse", "HEAD", cwd=Path()).stdout.strip()
        run("git", "read-tree", head, cwd=folder)
        # A mirror may lack its largest files.
        run("git", "checkout-index", "--all", "--index", cwd=folder, code=None)
    commit(folder)
    return folder


def each_repository() -> Iterator[tuple[str, Path]]:
    for name in REPOSITORIES:
        folder = checkout(name)
        yield name, folder
        run("rm", "-rf", folder, cwd=folder.parent)


def reset(folder: Path) -> None:
    run("git", "reset", "--quiet", "--hard", cwd=folder)
    run("git", "clean", "--quiet", "-ffdx", cwd=folder)


def errors(report: Any) -> list[Any]:
    return [it for it in report.get("diagnostics", []) if it["severity"] == "error"][:3]


def init(folder: Path, *flags: str, program: str | Path = TERRET) -> Any:
    done = run(program, "init", "--yes", "--json", "--clients", ",".join(SIX_CLIENTS), *flags, cwd=folder, code=None)
    report = json.loads(done.stdout or "{}")
    return report if done.returncode == 0 else {"failure": (done.returncode, errors(report), done.stderr)}


def succeeded(report: Any, what: str) -> bool:
    return expect("failure" not in report, f"{what}: init exits 0", report.get("failure"))


def differing(before: Snapshot, after: Snapshot) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def lines_by_client(folder: Path) -> dict[str, set[str]]:
    names = set(files_in(folder))
    return {client: lines_in(folder, loaded(client, folder, names)) for client in SIX_CLIENTS}


def check_clone(what: str, folder: Path, had: dict[str, set[str]]) -> None:
    """Commit, and look at what a teammate pulls."""
    commit(folder)
    clone = scratch("clone")
    run("git", "clone", "--quiet", "--shared", folder, clone, cwd=clone)
    report = terret_json("check", cwd=clone, code=None, env={"HOME": str(scratch("home"))})
    expect(report["ok"], f"{what}: check passes in a fresh clone", errors(report) or report.get("changes", [])[:5])
    has = lines_by_client(clone)
    lost = {client: sorted(lines - has[client])[:3] for client, lines in had.items() if lines - has[client]}
    equal(lost, {}, f"{what}: in that clone, no client's files have lost a line")
    run("rm", "-rf", clone, cwd=folder)


def check_undo(what: str, folder: Path, before: Snapshot) -> None:
    terret("undo", cwd=folder, code=None)
    equal(differing(before, snapshot(folder)), [], f"{what}: undo is exact")


def holds(new: Any, old: Any) -> bool:
    """Whether a settings value has all that it had, and perhaps more."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        rest = iter(new if isinstance(new, list) else [])
        return all(element in rest for element in old)
    return bool(new == old)


def entries(content: str) -> Iterator[str]:
    """The text of each hook's and server's entry in a JSON file."""
    for brace in re.finditer("{", content):
        try:
            value, end = json.JSONDecoder().raw_decode(content, brace.start())
        except ValueError:
            continue
        if any(isinstance(value.get(key), str) for key in ("command", "bash", "prompt", "url")):
            yield content[brace.start() : end]


def only_added(name: str, old: str, new: str) -> bool:
    """Whether a file has gained keys, a block or the lines that show git the source, and has every byte that it had."""
    if name == ".gitignore":
        new = re.sub(r"^!/\.terret/.*\n", "", new, flags=re.MULTILINE)
        return BLOCK.sub("", new).strip() == old.strip()
    if not name.endswith((".json", ".jsonc", ".toml")):
        return bool(BLOCK.search(new)) and BLOCK.sub("", new).strip() == old.strip()
    rest = iter(new)
    return (
        all(character in rest for character in old)
        and holds(parsed(name, new), parsed(name, old))
        and all(entry in new for entry in entries(old))
    )


def moved(name: str, old: str, folder: Path) -> bool:
    """Whether a file is instructions that are in AGENTS.md now, or an always-on rule that is in `.terret/rules`."""
    if INSTRUCTIONS.search(name):
        agents = re.sub(r"(\.claude/|\.github/|\.gemini/)?[^/]*$", "AGENTS.md", name, count=1)
        return prose(name, old) <= lines_in(folder, {agents}) | prose(name, text(folder / name))
    keys = front[1] or "" if (front := FRONTMATTER.match(old.replace("\r\n", "\n"))) else ""
    always = re.search(r"^(alwaysApply: *true|applyTo:\W*\*\*(/\*)?\W*$)", keys, re.MULTILINE) or (
        name.startswith((".claude/rules/", ".opencode/rules/")) and not re.search("^paths:", keys, re.MULTILINE)
    )
    rules = folder / ".terret/rules"
    return bool(always) and prose(name, old) <= lines_in(rules, files_in(rules))


def rewritten(before: Snapshot, folder: Path) -> list[str]:
    """The files that were there and have changed in a way that `init` is not allowed."""
    after, found = snapshot(folder), []
    migrated = lines_in(folder, files_in(folder)) if any(name in before for name in OTHER_TOOLS) else None
    for name in differing(before, after):
        if name in before and before[name][1]:
            mode, content = after.get(name, (None, b""))
            old, new = before[name][1].decode(errors="replace"), content.decode(errors="replace")
            if stat.S_ISLNK(before[name][0]):
                allowed = gave_way(name, old, folder)
            else:
                allowed = mode == before[name][0] and only_added(name, old, new) or moved(name, old, folder)
            if not allowed and not (migrated and regenerated(name, before[name][1], after, migrated)):
                found.append(name)
    return found


def gave_way(name: str, target: str, folder: Path) -> bool:
    """Whether a link was one way to instructions that are in AGENTS.md now, to which an import leads Claude Code."""
    way = text((folder / name.removesuffix(".claude/CLAUDE.md").removesuffix("CLAUDE.md")) / ".claude/CLAUDE.md")
    is_replaced = "@../AGENTS.md" in way or not name.endswith("CLAUDE.md")
    return bool(INSTRUCTIONS.search(name) and INSTRUCTIONS.search(target)) and is_replaced


def regenerated(name: str, content: bytes, after: Snapshot, lines: set[str]) -> bool:
    """Whether all is still there of a file that another tool may have generated."""
    old = content.decode(errors="replace")
    if is_document(name):
        return prose(name, old) <= lines
    if name in after and name.endswith((".json", ".jsonc", ".toml")):
        return holds(parsed(name, after[name][1].decode(errors="replace")), parsed(name, old))
    return any(content.strip() == other.strip() for _, other in after.values())


def lines_to_review(folder: Path) -> int:
    """The lines that the last commit adds, outside instruction files and those that git calls generated."""
    fields = run("git", "show", "--format=", "--numstat", "--find-copies", "-z", cwd=folder).stdout
    added = {name: int(count) for count, name in re.findall(r"(\d+)\t\d+\t(?:\0[^\0]+\0)?([^\0]+)\0", fields)}
    marks = run("git", "check-attr", "-z", "--stdin", "linguist-generated", cwd=folder, stdin="\0".join(added)).stdout
    generated = set(re.findall(r"([^\0]+)\0linguist-generated\0(?:set|true)\0", marks))
    return sum(count for name, count in added.items() if name not in generated and not INSTRUCTIONS.search(name))


def plain(name: str) -> str:
    """`git push:*` and `git push *` are one rule, which the last release delivered twice."""
    return name.replace(":*)", " *)")


def arrivals(report: Any) -> set[Arrival]:
    deliveries = (it for it in report["deliveries"] if it["form"] != "none" and it["state"] != "withheld")
    return {Arrival(it["client"], it["kind"], plain(it["name"])) for it in deliveries}


def harms(report: Any) -> list[str]:
    changes = ((one["surface"], it) for one in report["effect"] for it in one["changes"] if it["kind"] != "setting")
    return [f"{surface} {it}" for surface, it in changes if it["change"] in HARMS]


def adds() -> None:
    """Plain `init` changes nothing that was there."""
    for name, folder in each_repository():
        before, had = snapshot(folder), lines_by_client(folder)
        if succeeded(report := init(folder), name):
            equal(rewritten(before, folder), [], f"{name}: files are only added to, or moved as allowed")
            if not any(tool in before for tool in OTHER_TOOLS):
                equal(harms(report), [], f"{name}: by its own report, no surface is worse off")
            check_clone(name, folder, had)
            check_undo(name, folder, before)


def short() -> None:
    """The commit of plain `init` is short to review. Like a benchmark, this fails while the target is missed."""
    sizes = {}
    for name, folder in each_repository():
        if succeeded(init(folder), name):
            commit(folder)
            sizes[name] = lines_to_review(folder)
    long = {name: size for name, size in sizes.items() if size > 300}
    print(f"lines to review: {sorted(sizes.values())}")
    expect(len(long) <= len(REPOSITORIES) / 10, "nine in ten commits have at most 300 lines to review", long)


def found_in(old: Any) -> dict[Item, list[str]]:
    """The files in which the last release found each item."""
    copies = defaultdict[Item, list[str]](list)
    for it in old["imported"]:
        copies[it["kind"], plain(it["name"])] += it["copies"]
    return copies


def missing(folder: Path, old: Any, texts: dict[Item, set[str]], new: Any) -> Iterator[Arrival]:
    """The arrivals of the report `old` that the folder lacks. `texts` has the lines that each item gave its clients."""
    names, copies = set(files_in(folder)), found_in(old)
    for client in SIX_CLIENTS:
        files = loaded(client, folder, names)
        lines, own = lines_in(folder, files), ".github" if client == "copilot" else f".{client}"
        declared = OPENCODE if client == "opencode" else ()
        # Hooks' names differ between releases, so the other kinds are counted in terret's own reports.
        spare = Counter(it.kind for it in arrivals(new) if it.client == client)
        for it in sorted(it for it in arrivals(old) if it.client == client):
            if any(path in declared for path in copies[it.kind, it.name]):
                # The client's own settings have the item, and `adds` sees to it that they keep it.
                arrives = True
            elif (wanted := texts.get((it.kind, it.name))) is not None:
                # A copy may have other links and placeholders, and a client with an item of that name keeps its own.
                name = "[/-]".join(map(re.escape, re.split("[/-]", it.name.split("@")[0])))
                namesake = re.compile(rf"/({'command' if it.kind == 'skill' else it.kind}|skill)s/{name}[./]")
                arrives = len(wanted & lines) >= 0.9 * len(wanted) or any(map(namesake.search, files))
            elif it.kind == "mcp":
                arrives = it.name.split("@")[0] in servers(client, folder)
            else:
                spare[it.kind] -= 1
                arrives = spare[it.kind] >= 0 or any(path.startswith(own) for path in copies[it.kind, it.name])
            if not arrives:
                yield it


def unexplained(lacking: list[Arrival], old: Any, new: Any, folder: Path) -> Iterator[str]:
    """Those of which neither the report `new` nor terret.toml names the item or its file."""
    copies, left = found_in(old), [file for file in new["files"] if file["reason"]]
    behind_links = [os.path.relpath((folder / file["path"]).resolve(), folder.resolve()) for file in left]
    for client in SIX_CLIENTS:
        own = [one["problems"] for one in new["deliveries"] if one["client"] == client and one["form"] == "none"]
        said = "\n".join(strings([new["diagnostics"], own, left, behind_links, text(folder / ".terret/terret.toml")]))
        for it in (it for it in lacking if it.client == client):
            if not any(word in said for word in (f"{it.kind}/{it.name}", f"`{it.name}`", *copies[it.kind, it.name])):
                yield " ".join(it)


def shares() -> None:
    """What the last release's `init` gives to a client still arrives, or is listed with a reason."""
    if not RELEASED:
        return print("skipped shares: it needs $RELEASED")
    wanted, missed = 0, Counter[str]()
    for name, folder in each_repository():
        if "failure" in (old := init(folder, program=RELEASED)):
            print(f"skipped {name}: the last release's init fails")
            continue
        delivered = set[str]().union(*lines_by_client(folder).values())
        documents = (it for it in old["imported"] if it["kind"] in DOCUMENT_KINDS)
        sources = {(it["kind"], it["name"]): it["source"] for it in documents}
        bodies = {item: text(folder / path) or text(folder / path / "SKILL.md") for item, path in sources.items()}
        texts = {item: prose("", BLOCK.sub("", body)) & delivered for item, body in bodies.items()}
        reset(folder)
        if succeeded(new := init(folder), name):
            lacking = list(missing(folder, old, texts, new))
            wanted += len(arrivals(old))
            missed.update(it.kind for it in lacking)
            unlisted = list(unexplained(lacking, old, new, folder))
            equal(unlisted, [], f"{name}: the {len(lacking)} that no longer arrive are listed with a reason")
    print(f"of {wanted} deliveries, {missed.total()} no longer arrive: {dict(missed)}")
    expect(missed.total() <= wanted / 20, "at most 5% of the last release's deliveries no longer arrive")


def imports() -> None:
    """`init --import` loses no line, and leaves nothing for a second import."""
    for name, folder in each_repository():
        before, had, what = snapshot(folder), lines_by_client(folder), f"{name} --import"
        lines = lines_in(folder, files_in(folder))
        if succeeded(init(folder, "--import"), what):
            equal(lines - lines_in(folder, files_in(folder)), set(), f"{what}: all {len(lines)} lines are there")
            again = terret("import", "--dry-run", "--json", cwd=folder, code=None).stdout
            equal(json.loads(again).get("changes"), [], f"{what}: a second import finds nothing")
            check_clone(what, folder, had)
            check_undo(what, folder, before)


def upgrades() -> None:
    """A project that the last release made syncs, keeps its source, and delivers all that it did."""
    if not RELEASED:
        return print("skipped upgrades: it needs $RELEASED")
    for name, folder in each_repository():
        if "failure" in init(folder, program=RELEASED):
            print(f"skipped {name}: the last release's init fails")
            continue
        old = json.loads(run(RELEASED, "sync", "--json", cwd=folder).stdout)
        commit(folder)
        before, had, what = snapshot(folder), lines_by_client(folder), f"{name} upgraded"
        new = terret_json("sync", cwd=folder, code=None)
        if expect(new["ok"], f"{what}: sync exits 0", errors(new)):
            equal(arrivals(old) - arrivals(new), set(), f"{what}: every delivery is still made")
            source = re.compile(r"\.terret/(?!ledger|local|runner\.json)")
            changed = [path for path in differing(before, snapshot(folder)) if path in before and source.match(path)]
            equal(changed, [], f"{what}: the source is as it was")
            check_clone(what, folder, had)


def sent(client: str, folder: Path) -> str:
    """The text of a real client's first request to its model, without the folders of links."""
    # With its usual budget, Copilot sends nothing for a repository that has very long rules.
    seen = witness(client, folder, "--env", "COPILOT_PROVIDER_MAX_PROMPT_TOKENS=1000000")
    return FOLDERS.sub("", next(iter(seen.texts), ""))


def seen_by_clients(folder: Path) -> Path:
    copy = harmless(folder)
    run("git", "init", "--quiet", cwd=copy)
    return copy


def signs(folder: Path) -> set[str]:
    """The long lines of the clients' documents, and the first words by which a client lists each."""
    names = set(files_in(folder))
    documents = {name for client in SIX_CLIENTS for name in loaded(client, folder, names)}
    description = re.compile(r"^description ?[:=][\s>|\"'-]*([^\"'\\\n]{30,50})", re.MULTILINE)
    listed = {found[1].strip() for name in documents if (found := description.search(text(folder / name)[:2000]))}
    return {line for line in lines_in(folder, documents) | listed if len(line) >= 30}


def announced_twice(client: str, folder: Path, report: Any) -> str:
    """The text of the files that a report says a client gets twice."""
    own = (it for it in report["deliveries"] if it["client"] == client)
    twice = (it for it in own if any(problem["kind"] in ("duplicate", "leak") for problem in it["problems"]))
    return "\n".join(text(folder / path) for it in twice for path in it["paths"])


def in_new_documents(folder: Path, had: set[str]) -> set[str]:
    """The lines of the documents that are mostly new to a client. Two documents may well have a line in common."""
    names = set(files_in(folder))
    documents = (lines_in(folder, {name}) for client in SIX_CLIENTS for name in loaded(client, folder, names))
    return set[str]().union(*(lines for lines in documents if len(lines & had) * 2 < len(lines)))


def compare_requests(name: str, folder: Path, *ways: tuple[str, ...]) -> None:
    """Each of `ways` is the flags of one `init`. Only an import may double a text, and then it must say so."""
    had, old, known = lines_by_client(folder), seen_by_clients(folder), sorted(signs(folder))
    first = {client: sent(client, old) for client in REAL_CLIENTS if had[client]}
    common = {client: in_new_documents(folder, had[client]) for client in first}
    # An import gives each client every document, whatever phrases it shares with one that the client was sent.
    was_sent = {client: {line for line in had[client] if line in before} for client, before in first.items()}
    phrases = {client: "\n".join(in_new_documents(folder, lines)) for client, lines in was_sent.items()}
    for flags in ways:
        reset(folder)
        if not succeeded(report := init(folder, *flags), " ".join((name, *flags))):
            continue
        new = seen_by_clients(folder)
        for client, before in first.items():
            what, after = f"{' '.join((name, *flags))}: {client}", sent(client, new)
            counts = {sign: (before.count(sign), after.count(sign)) for sign in known if sign in before}
            if expect(before and after, f"{what} runs, and was sent {len(counts)} of the repository's lines"):
                equal([sign for sign, (_, now) in counts.items() if not now], [], f"{what} gets all of them")
                allowed = announced_twice(client, folder, report) + phrases[client] if flags else ""
                more = [sign for sign, (then, now) in counts.items() if now > then and sign not in allowed]
                twice = [sign for sign in more if sign not in common[client]]
                equal(twice, [], f"{what} gets none more often, but for {len(more) - len(twice)} in other documents")


def clients() -> None:
    """Each real client is sent all that it was sent before `init`, and no more often."""
    for name, folder in each_repository():
        compare_requests(name, folder, (), ("--import",))


if __name__ == "__main__":
    run_parts(adds, short, imports, shares, upgrades, clients)
