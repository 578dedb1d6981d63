"""The knowledge base: the OKF sample bundles, the official MCP client, many writers, kills, SOPS and real clients."""

import asyncio
import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import httpx2
from common import (
    TERRET,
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
    witness,
    write,
)
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

TOKEN = "writer-0123456789abcdef"
NOTE = {"type": "Note", "title": "Kumquat season"}


def git(folder: Path, *args: str | Path) -> str:
    return run("git", *args, cwd=folder).stdout


def new_base(files: dict[str, str] | None = None) -> Path:
    folder = scratch("base")
    write(folder, files or {})
    terret("kb", "init", "--description", "Fruit and its storage", cwd=folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Fill the base")
    return folder


def over_stdio(base: Path, mode: str = "auto") -> Client:
    server = StdioServerParameters(command=str(TERRET), args=["kb", "serve", str(base)], env=environment())
    return Client(server, mode=mode)


@contextmanager
def http_server(base: Path) -> Iterator[str]:
    tokens = scratch("tokens") / "tokens.toml"
    tokens.write_text('version = 1\n[tokens.writer]\nenv = "TOKEN"\nartifacts = ["team"]\n')
    argv: list[str | Path] = [TERRET, "kb", "serve", f"team={base}", "--http", "0", "--tokens", tokens]
    with subprocess.Popen(argv, env={**environment(), "TOKEN": TOKEN}, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield server.stderr.readline().split()[-1]
        finally:
            server.terminate()


@asynccontextmanager
async def over_http(url: str, mode: str) -> AsyncIterator[Client]:
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as http:
        async with Client(streamable_http_client(url, http_client=http), mode=mode) as client:
            yield client


async def attempt(client: Client, tool: str, **arguments: Any) -> Any:
    """A tool's structured result, which has `errors` exactly if it is a tool error."""
    result = await client.call_tool(tool, arguments)
    content: Any = result.structured_content
    assert result.is_error == isinstance(content.get("errors"), list), result
    return content


async def call(client: Client, tool: str, **arguments: Any) -> Any:
    content = await attempt(client, tool, **arguments)
    assert not isinstance(content.get("errors"), list), (tool, content)
    return content


async def sample_bundles() -> None:
    folder = corpus("okf-sample")
    before, read, found = snapshot(folder), 0, 0
    for bundle in sorted(path for path in next(folder.rglob("bundles")).iterdir() if path.is_dir()):
        pages = [page for page in bundle.rglob("*.md") if page.name not in ("index.md", "log.md")]
        ids = sorted(page.relative_to(bundle).with_suffix("").as_posix() for page in pages)
        async with over_stdio(bundle) as client:
            listed = [concept["id"] for concept in (await call(client, "concept_list"))["concepts"]]
            equal(listed, ids, f"{bundle.name}: its {len(ids)} concepts are listed")
            for name in ids:
                concept = await call(client, "concept_read", id=name)
                read += concept["body"] == (bundle / f"{name}.md").read_text().split("\n---\n", 1)[1]
                hits = (await call(client, "search", query=concept["frontmatter"]["title"], limit=3))["hits"]
                found += name in [hit["id"] for hit in hits]
            findings = (await call(client, "lint"))["findings"]
            equal([it for it in findings if it["severity"] == "error"], [], f"{bundle.name}: lint finds no error")
    equal(read, 53, "all 53 concepts are read whole")
    equal(found, 53, "each is among the first three hits for its title")
    expect(snapshot(folder) == before, "the bundles are unmodified")


async def every_tool(client: Client, base: Path, label: str) -> None:
    tools = (await client.list_tools()).tools
    used: set[str] = set()

    async def use(tool: str, **arguments: Any) -> Any:
        used.add(tool)
        return await call(client, tool, **arguments)

    first = (await use("concept_write", id="a", frontmatter=NOTE, body="# When\n\nWinter.\n"))["content_hash"]
    linking = {"op": "write", "id": "b", "frontmatter": {"type": "N"}, "body": "[a](a.md)"}
    await use("concept_batch", operations=[linking])
    patched = await use("concept_patch", id="a", if_match=first, old_string="Winter", new_string="Spring", reason="Why")
    moved = await use("concept_move", id="a", to="fruit/a", if_match=patched["content_hash"])
    revision = (await use("sync_check"))["revision"]
    skill = ".terret/skills/peel/SKILL.md"
    await use("artifact_write", path=skill, content="---\ndescription: Peel\n---\nGently.\n")
    answers = [
        [hit["id"] for hit in (await use("search", query="kumquats"))["hits"]],
        (await use("concept_read", id="fruit/a", section="When"))["body"],
        [concept["id"] for concept in (await use("concept_list", where=["type=N"]))["concepts"]],
        [concept["id"] for concept in (await use("graph", id="b"))["neighbours"]],
        (await use("history", id="fruit/a"))["commits"][1]["reason"],
        (await use("overview"))["concepts"],
        (await use("lint"))["total"],
        (await use("artifact_read"))["paths"],
        (await use("sync_check", applied_revision=revision))["up_to_date"],
    ]
    wanted = [["fruit/a"], "# When\n\nSpring.\n", ["b"], ["fruit/a"], "Why", 2, 0, [skill], False]
    equal(answers, wanted, f"{label}: the reads show the writes")

    before = snapshot(base)
    refused: list[dict[str, Any]] = [
        {"id": "../out", "frontmatter": NOTE},
        {"id": "fruit/a", "if_match": first, "body": "x"},
        {"id": "fruit/a", "ifmatch": first, "body": "x"},
        {"id": 7},
        {"id": "big", "frontmatter": NOTE, "body": "x " * 2_200_000},
    ]
    codes = [(await attempt(client, "concept_write", **arguments))["errors"][0]["code"] for arguments in refused]
    wanted = ["invalid-id", "stale-hash", "invalid-arguments", "invalid-arguments", "too-large"]
    equal((codes, snapshot(base) == before), (wanted, True), f"{label}: bad input is a tool error and changes no byte")
    await use("concept_delete", id="fruit/a", if_match=moved["content_hash"], break_links=True)
    equal(used, {tool.name for tool in tools}, f"{label}: every listed tool has been called")
    size = sum(len(tool.model_dump_json(by_alias=True, exclude_none=True)) for tool in tools)
    expect(size < 8000, f"{label}: the tool list is {size} bytes, under 8 KB")


async def official_client() -> None:
    for mode in ("legacy", "auto"):
        base = new_base()
        async with over_stdio(base, mode) as client:
            await every_tool(client, base, f"stdio, {client.protocol_version}")
        base = new_base()
        with http_server(base) as url:
            async with over_http(f"{url}/team", mode) as client:
                await every_tool(client, base, f"HTTP, {client.protocol_version}")


async def many_writers() -> None:
    base = new_base()

    async def fifteen(process: int) -> None:
        async with over_stdio(base) as client:
            for number in range(15):
                await call(client, "concept_write", id=f"x/p{process}n{number}", frontmatter={"type": "Note"})

    await asyncio.gather(*map(fifteen, range(8)))
    counts = [
        len(list(base.glob("x/p*.md"))),
        git(base, "log", "--format=%s").count("Add x/"),
        (base / "x/index.md").read_text().count("* ["),
        (base / "log.md").read_text().count("Creation"),
    ]
    equal(counts, [120] * 4, "eight processes with 15 writes each leave 120 pages, commits, entries and log lines")
    equal(git(base, "status", "--porcelain"), "", "and nothing uncommitted")

    async with over_stdio(base) as one, over_stdio(base) as other:
        winners = []
        for turn in range(20):
            known = (await call(one, "concept_read", id="x/p0n0"))["content_hash"]
            writes = (
                attempt(client, "concept_write", id="x/p0n0", if_match=known, body=f"{turn} {side}")
                for side, client in enumerate((one, other))
            )
            winners.append(sum("errors" not in answer for answer in await asyncio.gather(*writes)))
    equal(winners, [1] * 20, "of two that race on one hash exactly one wins, 20 times")


def two_clones() -> tuple[Path, Path, Path]:
    origin, folder = new_base(), scratch("clones")
    git(folder, "clone", "--quiet", "--bare", origin, "remote.git")
    for name in ("one", "other"):
        git(folder, "clone", "--quiet", "remote.git", name)
    return folder / "remote.git", folder / "one", folder / "other"


async def clones_converge() -> None:
    remote, one, other = two_clones()

    async def twenty(client: Client, name: str) -> None:
        for number in range(20):
            await call(client, "concept_write", id=f"x/{name}{number}", frontmatter={"type": "Note"})

    async with over_stdio(one) as first, over_stdio(other) as second:
        await asyncio.gather(twenty(first, "a"), twenty(second, "b"))
        for client in (first, second, first):
            await call(client, "sync_check")
    heads = {git(place, "rev-parse", "HEAD") for place in (remote, one, other)}
    entries = (one / "x/index.md").read_text().count("* [")
    equal((len(heads), entries), (1, 40), "two clones that write at once converge through a bare remote")


def killed_write(base: Path, name: str, delay: float | None) -> float:
    """Starts a batch of two pages and kills the server's process group after `delay`. Gives the seconds that passed."""
    operations = [{"op": "write", "id": f"{part}/{name}", "frontmatter": {"type": "Note"}} for part in "xy"]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "check", "version": "1"}}
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "concept_batch", "arguments": {"operations": operations}}},
    ]
    pipe = subprocess.PIPE
    argv: list[str | Path] = [TERRET, "kb", "serve", base]
    with subprocess.Popen(argv, env=environment(), stdin=pipe, stdout=pipe, start_new_session=True) as server:
        assert server.stdin and server.stdout
        server.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **it}) + "\n" for it in messages).encode())
        server.stdin.flush()
        server.stdout.readline()
        started = time.monotonic()
        if delay is None:
            server.stdout.readline()
        else:
            time.sleep(delay)
            os.killpg(server.pid, signal.SIGKILL)
        return time.monotonic() - started


async def kills(number: int) -> None:
    base, chance, faults, kept = new_base(), random.Random(1), [], 0
    whole = killed_write(base, "whole", None)
    for turn in range(number):
        killed_write(base, f"n{turn}", chance.uniform(0, 1.2 * whole))
        async with over_stdio(base) as client:
            after = await attempt(client, "concept_write", id=f"after/n{turn}", frontmatter={"type": "Note"})
        traces = {(base / part / f"n{turn}.md").exists() for part in "xy"}
        traces.add(f"y/n{turn}\n" in (base / "log.md").read_text())
        kept += traces == {True}
        if "errors" in after or len(traces) > 1 or git(base, "status", "--porcelain"):
            faults.append((turn, after, traces))
    equal(faults, [], f"after each of {number} kills a write is whole ({kept}) or absent, and the next one works")
    expect(kept < number, "some of the kills came in time")
    equal(run("git", "fsck", cwd=base, code=None).returncode, 0, "and git finds the repository sound")


async def sops() -> None:
    program, keygen = shutil.which("sops"), shutil.which("age-keygen")
    if not program or not keygen:
        expect(False, "sops and age-keygen are installed")
        return
    value, base, key = "correct-horse-7", new_base(), scratch("key") / "key"
    run(keygen, "--output", key, cwd=base)
    public = run(keygen, "-y", key, cwd=base).stdout.strip()
    write(base, {"secrets/db.sops.yaml": f"db:\n  password: {value}\n"})
    run(program, "--encrypt", "--in-place", "--age", public, "secrets/db.sops.yaml", cwd=base)
    async with over_stdio(base) as client:
        fields = {"type": "Service", "x-terret-secrets": {"DB_PASSWORD": "/secrets/db.sops.yaml#db.password"}}
        await call(client, "concept_write", id="db", frontmatter=fields)
        await call(client, "search", query="db")
    env = {"PATH": f"{Path(program).parent}:{environment()['PATH']}"}
    show = ("kb", "exec", "db", "--", "printenv", "DB_PASSWORD")
    expect("hint" in terret(*show, cwd=base, env=env, code=2).stderr, "without the key nothing is run")
    printed = terret(*show, cwd=base, env={**env, "SOPS_AGE_KEY_FILE": str(key)}).stdout
    equal(printed, f"{value}\n", "a command gets the secret that a page names")
    stored = [content for folder in (base, Path(environment()["HOME"])) for _, content in snapshot(folder).values()]
    stored.append(git(base, "log", "--patch").encode())
    expect(not any(value.encode() in content for content in stored), "its value is in no page, index or log")


def scripted(client: str, calls: list[tuple[str, dict[str, Any]]]) -> list[str]:
    """The arguments that make the stand-in model call these tools, as each client's own model would."""
    if client == "codex":
        code = (f"text(await tools.mcp__terret_kb__{tool}({json.dumps(arguments)}))" for tool, arguments in calls)
        return [f"--call={json.dumps({'name': 'exec', 'args': each})}" for each in code]
    named = [{"name": f"mcp__terret-kb__{tool}", "args": arguments} for tool, arguments in calls]
    load = {"name": "ToolSearch", "args": {"query": "select:" + ",".join(str(each["name"]) for each in named)}}
    return ["--arg=mcp__terret-kb", *(f"--call={json.dumps(each)}" for each in (load, *named))]


def real_client(client: str) -> None:
    files = {
        "quince.md": "---\ntype: Note\ntitle: Quince\ndescription: Keep them at MARKER-HIT degrees.\n---\n",
        ".terret/skills/peel/SKILL.md": "---\nname: peel\ndescription: MARKER-SKILL\n---\nGently.\n",
    }
    base = new_base(files)
    config = f'version = 1\nclients = ["claude", "codex"]\n[kb.team]\nsource = "{base}"\n'
    page = {"id": "new", "frontmatter": NOTE, "body": "[gone](/gone.md)"}
    args = [*scripted(client, [("search", {"query": "quince"}), ("concept_write", page)]), "--env=TERRET_KB_AUTHOR=Zed"]
    folder = project({".terret/terret.toml": config})
    terret("sync", cwd=folder)
    seen = witness(client, folder, *args)
    first, last = (seen.turns[0], seen.turns[-1]) if seen.turns else ("", "")
    counts = [first.count(text) for text in ("Fruit and its storage", "MARKER-SKILL", "Look things up in the team")]
    equal(counts, [1, 1, 1], f"{client}: gets the routing, the base's skill and terret's, once each")
    expect("MARKER-HIT" in last, f"{client}: calls `search` and gets the hit", seen.output)
    commit = git(base, "log", "-1", "--format=%an %B")
    expect(commit.startswith("Zed Add new") and client in commit, f"{client}: calls `concept_write`", commit)
    equal(last.count("These still need attention"), 1, f"{client}: is shown the write's findings once")


async def main() -> None:
    await sample_bundles()
    await official_client()
    await many_writers()
    await clones_converge()
    await kills(25)
    await sops()


asyncio.run(main())
for real in ("claude", "codex"):
    real_client(real)
finish()
