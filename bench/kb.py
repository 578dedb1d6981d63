#!/usr/bin/env python3
"""Times a knowledge base of 10,000 concepts against one `rg` over the same files. Exits 1 if a target is missed.

Usage: bench/kb.py [--terret target/release/terret] [--concepts 10000]. Needs Linux, git and rg.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

VOCABULARY = 30_000
FOLDERS = 100
WORDS_PER_PAGE = 400
CALLS = 200
STARTS = 15
# The commonest words of the pages, and what turns three to six other words into a question.
STOP_WORDS = "the of and to a in is for that it with on as are we this by from when do how what which our".split()
QUESTIONS = [
    "how do we {} the {} for a {}?",
    "what is the {} of our {} when the {} is {}?",
    "which {} do we {} to {} a {} from the {}?",
    "how are {} and {} {} by the {} in this {} {}?",
]


class Words:
    """English stop words, then made-up words, which are as unevenly frequent as those of a language (Zipf's law)."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
        made = ("".join(self.random.choices(syllables, k=self.random.randint(2, 4))) for _ in range(2 * VOCABULARY))
        self.all = list(dict.fromkeys([*STOP_WORDS, *made]))[:VOCABULARY]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def text(self, length: int) -> str:
        return " ".join(self.random.choices(self.all, cum_weights=self.weights, k=length))


def generate(base: Path, ids: list[str], words: Words) -> None:
    for name in ids:
        links = ", ".join(f"[{words.text(2)}](/{other}.md)" for other in words.random.sample(ids, 3))
        sections = "".join(f"## {words.text(2)}\n\n{words.text(WORDS_PER_PAGE // 4)}\n\n" for _ in range(4))
        fields = f"type: Note\ntitle: {words.text(4)}\ndescription: {words.text(14)}\ntags: [{words.text(1)}]\n"
        file = base / f"{name}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"---\n{fields}---\n\n{sections}See {links}.\n")


class Server:
    """`terret kb serve` on stdio."""

    def __init__(self, terret: Path, base: Path, env: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([terret, "kb", "serve", base], env=env, stdin=pipe, stdout=pipe)
        client = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, params: dict[str, Any]) -> Any:
        assert self.process.stdout
        self.send({"id": 1, "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool: str, **arguments: Any) -> Any:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not result["isError"], result
        return result["structuredContent"]

    def find(self, query: str) -> None:
        assert self.call("search", query=query)["hits"], query

    def stop(self) -> float:
        """Ends the server, and gives its peak memory in MB."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.process.communicate()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def timed(work: Callable[[T], object], inputs: Iterable[T]) -> list[float]:
    """The milliseconds that `work` takes for each input."""
    times = []
    for each in inputs:
        started = time.perf_counter()
        work(each)
        times.append((time.perf_counter() - started) * 1000)
    return times


def measure(terret: Path, concepts: int, scratch: Path) -> bool:
    base, words = scratch / "base", Words()
    env = {"HOME": str(scratch), "PATH": os.environ["PATH"]}
    ids = [f"area-{number % FOLDERS}/concept-{number}" for number in range(concepts)]
    generate(base, ids, words)
    subprocess.run([terret, "kb", "init", base], env=env, check=True, stdout=subprocess.DEVNULL)
    os.sync()
    # terret reads a file again for as long as it is too young for its times to be trusted.
    time.sleep(2)

    # People search for words that tell pages apart; the 50 commonest stand for "the" and "of", and are timed alone.
    common, queries = set(words.all[:50]), []
    for number, name in enumerate(words.random.choices(ids, k=CALLS)):
        page = (base / f"{name}.md").read_text().split("\n## ")[1].split()
        queries.append(" ".join(words.random.sample([word for word in page if word not in common], 1 + number % 3)))
    # A question's words are drawn from a page as they come, the very common ones too.
    questions = []
    for name, form in zip(words.random.choices(ids, k=CALLS), itertools.cycle(QUESTIONS)):
        page = [word for word in (base / f"{name}.md").read_text().split("\n## ")[1].split() if word not in STOP_WORDS]
        questions.append(form.format(*words.random.sample(page, form.count("{}"))))
    servers: list[Server] = []

    def start(query: str) -> None:
        servers.append(Server(terret, base, env))
        servers[-1].find(query)

    def grep(query: str) -> None:
        subprocess.run(["rg", "-l", query.split()[0], base], env=env, check=True, stdout=subprocess.DEVNULL)

    cold = timed(start, queries[:1])
    # Taking turns, both meet the same load of the machine.
    rg, warm = zip(*((timed(grep, [q])[0], timed(start, [q])[0]) for q in queries[:STARTS]), strict=True)
    server, grep_time = servers[-1], statistics.median(rg)
    search = timed(server.find, queries)
    asked = timed(server.find, questions)
    commonest = timed(server.find, words.all[:10])
    read = timed(lambda name: server.call("concept_read", id=name), words.random.choices(ids, k=CALLS))
    listing = timed(lambda tag: server.call("concept_list", where=[f"tags={tag}"]), words.all[:10])
    fields = {"type": "Note"}
    write = timed(lambda n: server.call("concept_write", id=f"area-0/new-{n}", frontmatter=fields), range(10))
    lint = timed(lambda tool: server.call(tool), ["lint"])
    tools = len(json.dumps(server.request("tools/list", {})["tools"], separators=(",", ":")))
    memory = max(each.stop() for each in servers)

    size = sum((base / f"{name}.md").stat().st_size for name in ids) / 1e6
    print(f"{concepts} concepts, {size:.0f} MB, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; medians")
    median = statistics.median
    rows: list[tuple[str, float, str, float | None]] = [
        ("rg -l WORD", grep_time, "ms", None),
        ("search, a whole question", median(asked), "ms", grep_time / 5),
        ("  95th percentile", statistics.quantiles(asked, n=20)[-1], "ms", None),
        ("search, 1 to 3 words", median(search), "ms", grep_time / 5),
        ("  95th percentile", statistics.quantiles(search, n=20)[-1], "ms", None),
        ("  a word of every page", median(commonest), "ms", None),
        ("concept_read", median(read), "ms", grep_time / 5),
        ("start and search, warm index", median(warm), "ms", grep_time * 2),
        ("start and search, no index", cold[0], "ms", None),
        ("concept_list by a field", median(listing), "ms", None),
        ("concept_write", median(write), "ms", None),
        ("lint", lint[0], "ms", None),
        ("peak memory", memory, "MB", 100),
        ("tool list", tools / 1000, "KB", 8),
    ]
    for name, value, unit, limit in rows:
        verdict = "" if limit is None else f"  {'under' if value < limit else 'MISSED'} {limit:.1f}"
        print(f"{name:<30}{value:>9.1f} {unit}{verdict}")
    return all(limit is None or value < limit for _, value, _, limit in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terret", type=Path, default=Path(__file__).parents[1] / "target/release/terret")
    parser.add_argument("--concepts", type=int, default=10_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="terret-bench-") as folder:
        sys.exit(0 if measure(args.terret.resolve(), args.concepts, Path(folder)) else 1)
