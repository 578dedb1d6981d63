"""Each way to install terret gives a native program that works outside the checkout, with no download."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from common import HOME, REPOSITORY, TERRET, equal, expect, project, run, run_parts, scratch, terret, write

# Building needs this machine's toolchain and caches. The unoptimised profile keeps the check short.
BUILDER = dict(os.environ)
PATH = os.environ["PATH"]
GUARD = {
    ".terret/hooks/installed/hook.toml": 'event = "PreToolUse"\ntools = ["Bash"]\ncommand = "./refuse.sh"\n',
    ".terret/hooks/installed/refuse.sh": "#!/bin/sh\necho refused-by-the-hook >&2\nexit 2\n",
}


def is_native(program: Path) -> bool:
    """Whether the file is machine code."""
    with program.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def without_interpreters(folder: Path) -> Mapping[str, str]:
    """An environment whose only terret is in `folder`, and in which Node and Python fail."""
    traps = scratch("traps")
    write(traps, dict.fromkeys(("node", "python", "python3"), "#!/bin/sh\nexit 99\n"))
    return {"PATH": os.pathsep.join(map(str, (folder, traps, "/usr/bin", "/bin")))}


def works(way: str, folder: Path, *, native: bool = True) -> None:
    """Run `init --example`, and a hook through the entry that sync wrote for Codex."""
    env, example = without_interpreters(folder), project()
    equal(is_native(folder / "terret"), native, f"{way}: `terret` is {'native' if native else 'a shell script'}")
    run("terret", "init", "--example", "--clients", "claude,codex", cwd=example, env=env)
    write(example, GUARD)
    run("terret", "sync", cwd=example, env=env)
    equal(run("terret", "check", cwd=example, env=env, code=None).returncode, 0, f"{way}: the example is in sync")
    entry = json.loads((example / ".codex/hooks.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    done = run("sh", "-c", entry, cwd=example, env=env, stdin=json.dumps(payload), code=None)
    expect("refused-by-the-hook" in done.stdout + done.stderr, f"{way}: a hook runs without Node or Python", done)


def npm() -> None:
    """Install the tarballs globally and in a project, with and without install scripts."""
    out = scratch("npm")
    env = {"PATH": PATH}
    run(sys.executable, REPOSITORY / "packaging/npm/build.py", out, f"linux-x64={TERRET}", cwd=HOME, env=env)
    install = ("npm", "install", "--offline", "--no-audit", "--no-fund", *sorted(map(str, out.glob("*.tgz"))))
    for way, flags in (("npm", ()), ("npm without scripts", ("--ignore-scripts",))):
        prefix = scratch("prefix")
        run(*install, "--global", "--prefix", prefix, *flags, cwd=prefix, env=env)
        works(way, prefix / "bin", native=not flags)
    local = project({"package.json": "{}\n"})
    run(*install, cwd=local, env=env)
    works("npm in a project", local / "node_modules/.bin")


def wheel() -> None:
    """Build the wheel and install it in a new environment, with no index."""
    out, venv = scratch("wheel"), scratch("venv")
    run("maturin", "build", "--profile", "dev", "--out", out, cwd=REPOSITORY, env=BUILDER, timeout=1500)
    run(sys.executable, "-m", "venv", venv, cwd=venv)
    run(venv / "bin/pip", "install", "--no-index", *out.glob("*.whl"), cwd=venv)
    works("pip", venv / "bin")


def cargo() -> None:
    """Install the checked-out commit from a git URL."""
    root, origin = scratch("cargo"), scratch("origin")
    run("git", "init", "--quiet", "--bare", "--initial-branch", "main", cwd=origin)
    run("git", "config", "receive.shallowUpdate", "true", cwd=origin)
    run("git", "push", "--quiet", origin, "HEAD:refs/heads/main", cwd=REPOSITORY, env=BUILDER)
    metadata = run("cargo", "metadata", "--no-deps", "--format-version", "1", cwd=REPOSITORY, env=BUILDER)
    env = {**BUILDER, "CARGO_BUILD_BUILD_DIR": json.loads(metadata.stdout)["build_directory"]}
    install = ("cargo", "install", "--locked", "--debug", "--git", origin.as_uri(), "terret", "--root", root)
    run(*install, cwd=root, env=env, timeout=1500)
    works("cargo", root / "bin")


def action() -> None:
    """Run the action's steps, with a stand-in for `gh` that serves a release from a folder."""
    release, runner, example = scratch("release"), scratch("runner"), project()
    shutil.copy(TERRET, release / "terret")
    run("sh", "-c", "tar -czf terret-Linux-X64.tar.gz terret && sha256sum *.gz >SHA256SUMS", cwd=release)
    write(release, {"bin/gh": f"#!/bin/sh\ncp {release}/*.gz {release}/SHA256SUMS .\n"})
    env = {
        "PATH": f"{release}/bin:/usr/bin:/bin",
        "RUNNER_TEMP": str(runner),
        "RUNNER_OS": "Linux",
        "RUNNER_ARCH": "X64",
        "GITHUB_PATH": str(runner / "path"),
        "ACTION_REF": "v0.2.0",
        "ACTION_REPOSITORY": "example/terret",
    }
    step = ("bash", REPOSITORY / "packaging/action.sh")
    run(*step, "install", cwd=example, env=env)
    job = without_interpreters(Path((runner / "path").read_text().strip()))
    run("terret", "init", "--example", "--clients", "claude", cwd=example, env=job)
    equal(run(*step, "check", cwd=example, env=job, code=None).returncode, 0, "action: a synced project passes")
    write(example, {".terret/skills/new/SKILL.md": "---\nname: new\ndescription: New\n---\nText\n"})
    drift = run(*step, "check", cwd=example, env=job, code=None)
    expect(drift.returncode == 1 and "::error file=" in drift.stdout, "action: drift fails, with annotations", drift)
    summary = runner / "summary.md"
    reviewed = project({".claude/settings.json": '{"permissions": {"deny": ["Read(./.env)"]}}'})
    run("git", "add", "-A", cwd=reviewed)
    run("git", "commit", "-qm", "Deny", cwd=reviewed)
    write(reviewed, {".claude/settings.json": "{}"})
    for strict, code in (("false", 0), ("true", 1)):
        summary.write_text("")
        inputs = {**job, "BASE": "HEAD", "STRICT": strict, "GITHUB_STEP_SUMMARY": str(summary)}
        done = run(*step, "summarise", cwd=reviewed, env=inputs, code=None)
        holds = done.returncode == code and "### Loosened" in summary.read_text()
        expect(holds, f"action: the summary names a loosened restriction (strict: {strict})", done)
    (release / "terret-Linux-X64.tar.gz").write_bytes(b"damaged")
    damaged = run(*step, "install", cwd=example, env=env, code=None)
    expect(damaged.returncode != 0 and "FAILED" in damaged.stdout, "action: a damaged download is refused", damaged)


def pre_commit() -> None:
    hooks = project({".pre-commit-hooks.yaml": (REPOSITORY / ".pre-commit-hooks.yaml").read_text()})
    folder = project()
    terret("init", "--example", cwd=folder)
    for repository in (hooks, folder):
        run("git", "add", "--all", cwd=repository)
        run("git", "commit", "--quiet", "--message", "start", cwd=repository)

    def status() -> int:
        command = [sys.executable, "-m", "pre_commit", "try-repo", str(hooks), "terret-check", "--all-files"]
        return run(*command, cwd=folder, code=None).returncode

    equal(status(), 0, "pre-commit passes a project in sync")
    write(folder, {".terret/rules/new.md": "A new rule.\n"})
    equal(status(), 1, "pre-commit fails one that is not")


run_parts(npm, action, wheel, cargo, pre_commit)
