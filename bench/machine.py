"""Scratch projects, timed processes and targets, for the benchmarks."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from workload import Files


@dataclass(frozen=True)
class Usage:
    milliseconds: float
    megabytes: float


class Machine:
    """Runs programs with a scratch home, and remembers whether a target was missed."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.missed = scratch, False
        self.env = {"HOME": str(self.folder({})), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def folder(self, files: Files) -> Path:
        root = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            if text.startswith("#!"):
                (root / name).chmod(0o755)
        return root

    def project(self, files: Files) -> Path:
        root = self.folder(files)
        self.time(root, "git", "init", "--quiet")
        return root

    def time(self, folder: Path, *argv: str, codes: tuple[int, ...] = (0,)) -> float:
        """Milliseconds from start to exit."""
        started = time.perf_counter()
        done = subprocess.run(argv, cwd=folder, env=self.env, input=b"", capture_output=True, check=False)
        elapsed = (time.perf_counter() - started) * 1000
        if done.returncode not in codes:
            raise SystemExit(f"{argv} exited {done.returncode}: {done.stderr[-2000:].decode(errors='replace')}")
        return elapsed

    def usage(self, folder: Path, *argv: str, codes: tuple[int, ...] = (0,)) -> Usage:
        """The time and the peak resident size of one run."""
        peak = self.scratch / "peak"
        milliseconds = self.time(folder, "/usr/bin/time", "--format=%M", f"--output={peak}", *argv, codes=codes)
        return Usage(milliseconds, int(peak.read_text().split()[-1]) / 1024)

    def target(self, what: str, holds: bool) -> None:
        self.missed |= not holds
        print(f"  {'met   ' if holds else 'MISSED'} {what}", flush=True)


def edit(file: Path) -> None:
    """Adds a line, as a person at work on a rule would."""
    with file.open("a") as opened:
        opened.write("- One more thing.\n")
