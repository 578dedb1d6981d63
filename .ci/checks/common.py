"""What the checks share: scratch projects, the binary, the real clients and a tally of results.

A check calls `expect` or `equal` for each thing that it asserts, and ends with `finish` or `run_parts`.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

REPOSITORY = Path(__file__).resolve().parents[2]
TERRET = Path(os.environ.get("TERRET", REPOSITORY / "target/debug/terret")).absolute()
# .ci/run sets these, and skips the checks that need what is not there.
CORPUS, WITNESS, WORKLOAD, PAYLOADS, CLIENTS = (
    Path(os.environ.get(name, f"${name}")) for name in ("CORPUS", "WITNESS", "WORKLOAD", "PAYLOADS", "WITNESS_CLIENTS")
)

REAL_CLIENTS = ("claude", "codex", "copilot", "gemini", "opencode")
SIX_CLIENTS = ("claude", "codex", "copilot", "cursor", "gemini", "opencode")

_SCRATCH = Path(tempfile.mkdtemp(prefix="terret-check-")).resolve()
atexit.register(shutil.rmtree, _SCRATCH, ignore_errors=True)
_results: list[tuple[bool, str]] = []


def scratch(name: str = "folder") -> Path:
    """A new empty folder, removed when the check ends."""
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=_SCRATCH))


HOME = scratch("home")


def environment(home: Path = HOME, *, clients: bool = False) -> dict[str, str]:
    """A cleared environment with a scratch home and terret on PATH; with `clients`, the real clients too."""
    path = [Path(folder) for folder in ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")]
    if clients:
        # A client that comes with its own Python must not shadow the system's programs, so those folders go last.
        path = [*sorted(CLIENTS.glob("*/node_modules/.bin")), CLIENTS / "node/bin", *path, *CLIENTS.glob("*/bin")]
    path.insert(0, TERRET.parent)
    identity = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in (("NAME", "check"), ("EMAIL", "check@example.invalid"))
    }
    return {"HOME": str(home), "PATH": os.pathsep.join(map(str, path)), "LANG": "C.UTF-8", **identity}


def run(
    *argv: str | Path,
    cwd: Path,
    code: int | None = 0,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    timeout: float = 600,
) -> subprocess.CompletedProcess[str]:
    """Run a program in `environment()` plus `env`. An exit status other than `code` ends the check; None takes any."""
    done = subprocess.run(
        argv, cwd=cwd, env={**environment(), **(env or {})}, input=stdin, capture_output=True, text=True,
        errors="replace", timeout=timeout, check=False,
    )
    if code is not None and done.returncode != code:
        command = " ".join(map(str, argv))
        sys.exit(f"FAILED {command}: exit {done.returncode}, not {code}\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done


def terret(
    *args: str | Path, cwd: Path, code: int | None = 0, env: Mapping[str, str] | None = None, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    """Run terret, as `run` does."""
    return run(TERRET, *args, cwd=cwd, code=code, env=env, stdin=stdin)


def terret_json(*args: str | Path, cwd: Path, code: int | None = 0, env: Mapping[str, str] | None = None) -> Any:
    """What terret prints with `--json`."""
    return json.loads(terret(*args, "--json", cwd=cwd, code=code, env=env).stdout)


def write(folder: Path, files: Mapping[str, str]) -> None:
    """Write text files under `folder`. One that starts with `#!` is executable."""
    for name, text in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        if text.startswith("#!"):
            file.chmod(0o755)


def project(files: Mapping[str, str] | None = None) -> Path:
    """A new git repository that holds `files`, uncommitted."""
    folder = scratch("project")
    run("git", "init", "--quiet", cwd=folder)
    write(folder, files or {})
    return folder


def commit(folder: Path) -> None:
    """Commit all that is in a repository. No collection of garbage goes on behind the check."""
    run("git", "add", "--all", cwd=folder)
    run("git", "-c", "gc.auto=0", "commit", "--quiet", "--allow-empty", "--message", "change", cwd=folder)


def corpus(name: str) -> Path:
    """A new git repository that holds one archive of the corpus, such as `cline+cline`."""
    folder = project()
    run("tar", "-xzf", CORPUS / f"{name}.tar.gz", cwd=folder)
    return folder


def workload(tool: str = "terret", size: str = "usual") -> Path:
    """A new git repository that holds the workload in one tool's source format."""
    folder = project()
    run(sys.executable, WORKLOAD, tool, size, folder, cwd=folder)
    return folder


def choose_clients(folder: Path, *clients: str) -> None:
    """Make a project's terret.toml name these clients and nothing else."""
    write(folder, {".terret/terret.toml": f"version = 1\nclients = {json.dumps(clients)}\n"})


def snapshot(folder: Path) -> dict[str, tuple[int, bytes]]:
    """The mode and bytes of every file, link and folder outside `.git`, to compare two states of a tree."""
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if name.parts[0] != ".git":
            content = os.fsencode(path.readlink()) if path.is_symlink() else b"" if path.is_dir() else path.read_bytes()
            found[name.as_posix()] = (path.lstat().st_mode, content)
    return found


@dataclass(frozen=True)
class Witnessed:
    """One offline run of a real client. `requests` holds the bodies that it sent to its model."""

    exit: int | str
    seconds: float
    home: Path
    output: str
    requests: list[Any]

    @property
    def turns(self) -> list[str]:
        """The requests that offer tools, as JSON text. The others are side requests, such as for a title."""
        texts = ((body, json.dumps(body, ensure_ascii=False)) for body in self.requests)
        return [text for body, text in texts if body.get("tools") or '"type": "additional_tools"' in text]

    @property
    def texts(self) -> list[str]:
        """The turns as the model reads them: each one's strings, without JSON's escapes."""
        return ["\n".join(strings(json.loads(turn))) for turn in self.turns]


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def witness(
    client: str, folder: Path, *args: str | Path, home: Path | None = None, timeout: int = 150, on_path: bool = True
) -> Witnessed:
    """Run a real client in `folder` with terret on its PATH. `args` are witness.py's, such as `--shell COMMAND`."""
    done = run(
        sys.executable, "-B", WITNESS / "witness.py", client, folder, "--home", home or scratch("home"),
        *(("--path", TERRET.parent) if on_path else ()), "--timeout", str(timeout), *args,
        cwd=folder, env={"WITNESS_CLIENTS": str(CLIENTS)},
    )
    seen = json.loads(done.stdout)
    bodies = [request["body"] for request in seen["requests"]]
    return Witnessed(seen["exit"], seen["seconds"], Path(seen["home"]), seen["output"], bodies)


def expect(holds: object, what: str, detail: object = "") -> bool:
    """Record one result, and go on. `detail` is printed if it does not hold."""
    print(f"ok     {what}" if holds else f"FAILED {what}\n       {detail}".rstrip(), flush=True)
    _results.append((bool(holds), what))
    return bool(holds)


def equal(found: object, wanted: object, what: str) -> bool:
    """Record whether `found` is `wanted`."""
    return expect(found == wanted, what, f"found {found!r:.2000}, wanted {wanted!r:.2000}")


def run_parts(*parts: Callable[[], object]) -> NoReturn:
    """Run the parts that the command line names, or else all, and end the check."""
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
    finish()


def finish() -> NoReturn:
    """End the check. It fails if a result did not hold, or if there was none."""
    failures = [what for holds, what in _results if not holds]
    print(f"{len(_results) - len(failures)} of {len(_results)} hold")
    sys.exit(1 if failures or not _results else 0)
