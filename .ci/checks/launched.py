"""Runs a surface as its `[[launch]]` says, on a real project and against the witness's model, not terret's.

`launched` starts this file again in namespaces of its own, where only loopback exists and no process outlives the run.
"""

import hashlib
import importlib
import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

from common import REPOSITORY, WITNESS, Witnessed, environment, run, scratch, write

EDITORS = Path(os.environ.get("EDITORS", "$EDITORS"))
PATH = f"{EDITORS}/bin:{environment()['PATH']}"
ISOLATED = ("unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")


def launch_of(surface: str) -> Any:
    client, _, short = surface.partition(".")
    data = tomllib.loads((REPOSITORY / f"crates/clients/data/{client}.toml").read_text())
    return next(launch for launch in data["launch"] if launch.get("surface", "") == short)


def launched(surface: str, folder: Path, calls: list[tuple[str, Any]], home: Path | None = None) -> Witnessed:
    """One conversation, in which the model makes these calls."""
    home, started = home or scratch("home"), time.monotonic()
    job = json.dumps([launch_of(surface), [{"name": name, "args": args} for name, args in calls]])
    env = {"HOME": str(home), "PATH": PATH, "PYTHONPATH": str(WITNESS), "TMPDIR": str(scratch("tmp"))}
    seen = json.loads(run(*ISOLATED, sys.executable, "-B", __file__, cwd=folder, env=env, stdin=job).stdout)
    return Witnessed(seen["exit"], time.monotonic() - started, home, seen["output"], seen["requests"])


def converse(launch: Any, calls: list[Any]) -> None:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # A side request must not use up a call.
    url, seen = importlib.import_module("model").serve([{**it, "when": launch["shell"]["tool"]} for it in calls])
    values = {
        "url": url, "home": Path.home(), "project": Path.cwd(), "prompt": "hello",
        "folder_name": Path.cwd().name, "folder_hash": hashlib.sha256(bytes(Path.cwd())).hexdigest()[:12],
    }

    def fill(text: str) -> str:
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    files = {fill(name): fill(text) for name, text in launch.get("files", {}).items()}
    write(Path.home(), {".profile": f"export PATH={os.environ['PATH']}\n", **files})
    driver = ["sh", str(Path.home() / launch["driver"])] if "driver" in launch else []
    env = {**os.environ, "SHELL": "/bin/bash", **{name: fill(text) for name, text in launch.get("env", {}).items()}}
    log = Path.home() / "output"
    with log.open("w") as output:
        command = ["timeout", "540", *driver, launch["program"], *map(fill, launch["args"])]
        code = subprocess.call(command, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    bodies = [request["body"] for request in seen]
    requests = [body for body in bodies if launch["shell"]["tool"] in json.dumps(body.get("tools"))]
    json.dump({"exit": code, "output": log.read_text(errors="replace"), "requests": requests}, sys.stdout)


if __name__ == "__main__":
    converse(*json.load(sys.stdin))
