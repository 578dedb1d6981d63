"""terret.exe under wine: a project that goes to Windows and back, what differs there, and the workspace's tests."""

import json
import re
import subprocess
from pathlib import Path

import common
import shells
import wine
from common import commit, equal, expect, run, terret

EXE = wine.BUILT / "terret.exe"
WINDOWS_CONFIG = common.scratch() / "gitconfig"
# A process takes wine a tenth of a second to start.
FEWER_CASES = {"PROPTEST_CASES": "4", "TERRET_TEST_ROUNDS": "2"}
SERVERS = json.dumps({"mcpServers": {"db": {"command": "npx", "args": ["-y", "db"]}}})
SCRIPT = "#!/bin/sh\nexit 0\n"


def skill(name: str) -> str:
    return f"---\nname: {name}\ndescription: Runs its script.\n---\nRun run.sh.\n"


def in_profile() -> set[str]:
    """The paths in the user's profile, but for the folder of temporary files."""
    return {name for name in common.snapshot(wine.PREFIX / "drive_c/users") if Path(name).parts[1:2] != ("Temp",)}


def run_tests(exe: str, folder: Path, *words: str) -> tuple[subprocess.CompletedProcess[str], int]:
    """Gives the run and how many passed. Now and then wine cannot start a program, and those tests get a second run."""
    count = 0
    for _ in range(2):
        arguments = ["--exact", "--test-threads=4", *words]
        done = wine.run(exe, *arguments, cwd=folder, on_path=(wine.GIT, wine.SH), env=FEWER_CASES)
        count += sum(map(int, re.findall(r"^test result: \w+\. (\d+) passed", done.stdout, re.M)[-1:]))
        failures = done.stdout.split("\n---- ")[1:]
        if not failures or not all(re.search(r"(code:|os error) 1359", it) for it in failures):
            break
        words = tuple(it.split()[0] for it in failures)
        print(f"wine could not start a program in {', '.join(words)}")
    return done, count


def tests() -> None:
    """All but those of skipped.txt."""
    blocks = (common.REPOSITORY / ".ci/windows/skipped.txt").read_text().split("# ")[1:]
    reasons = {name: block.splitlines()[0] for block in blocks for name in block.splitlines()[1:] if name}
    cargo = [".ci/windows/cargo.sh", "test", "--workspace", "--no-run", "--message-format=json"]
    built = [json.loads(line) for line in subprocess.check_output(cargo, cwd=common.REPOSITORY).splitlines()]
    passed, skipped, before = 0, set[str](), in_profile()
    for program in (it for it in built if it.get("executable") and it["profile"]["test"]):
        exe, folder = program["executable"], Path(program["manifest_path"]).parent
        names = reasons.keys() & re.findall(r"^(\S+): test", wine.run(exe, "--list", cwd=folder).stdout, re.M)
        skips = [f"--skip={name}" for name in names]
        done, count = run_tests(exe, folder, *skips)
        detail = done.stdout.partition("\nfailures:")[2] or done.stdout[-2000:] + done.stderr
        expect(done.returncode == 0, f"{folder.name}, {program['target']['name']}: {count} tests pass", detail)
        passed, skipped = passed + count, skipped | names
    for name in sorted(skipped):
        print(f"skipped {name}: {reasons[name]}")
    equal(reasons.keys() - skipped, set(), f"{passed} tests pass, and each of the {len(skipped)} skipped ones exists")
    equal(in_profile() ^ before, set(), "the tests leave the user's profile alone")


def on_windows(program: str, *args: str | Path, cwd: Path, code: int = 0) -> str:
    env = {"GIT_CONFIG_GLOBAL": wine.path(WINDOWS_CONFIG), "XDG_CACHE_HOME": wine.path(cwd.parent / "cache")}
    done = wine.run(f"{program}.exe", *args, cwd=cwd, on_path=(wine.BUILT, wine.GIT, wine.SH), env=env)
    if done.returncode != code:
        raise SystemExit(f"FAILED {program} {args} on Windows: exit {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def checked_out(origin: Path, name: str) -> Path:
    """A clone beside `origin` as Git for Windows makes it: with no modes and with CRLF."""
    options = ["--config=core.fileMode=false", "--config=core.autocrlf=true"]
    on_windows("git", "clone", "--quiet", *options, origin.name, name, cwd=origin.parent)
    return origin.parent / name


def committed(folder: Path) -> Path:
    run("git", "init", "--quiet", cwd=folder)
    commit(folder)
    return folder


def round_trip() -> None:
    """Executables in a skill, a hook and three packs: from git, in the repository, and in a plain folder."""
    top = wine.scratch()
    linux = top / "linux"
    terret("init", "linux", "--example", cwd=top)
    for name, folder in {"remote": top / "remote", "inside": linux / "inside", "plain": top / "plain"}.items():
        files = {"SKILL.md": skill(name), "run.sh": SCRIPT, "tool": "no first line\n", "part.sh": SCRIPT + "# part\n"}
        common.write(folder / "skills" / name, files)
        (folder / "skills" / name / "tool").chmod(0o755)
        (folder / "skills" / name / "part.sh").chmod(0o644)
    common.write(linux / ".terret/skills/own", {"SKILL.md": skill("own"), "run.sh": SCRIPT})
    committed(linux)
    # One address that leads to the same folder on both systems.
    address, remote = "https://example.invalid/remote", committed(top / "remote")
    common.write(common.HOME, {".gitconfig": f'[url "{remote}"]\ninsteadOf = {address}\n'})
    WINDOWS_CONFIG.write_text(f'[url "{wine.path(remote).replace(chr(92), "/")}"]\ninsteadOf = {address}\n')
    sources = {"remote": address, "inside": "./inside", "plain": "../plain"}
    for name, source in sources.items():
        terret("add", source, "--name", name, cwd=linux)
        terret("trust", name, "--yes", cwd=linux)
    terret("sync", cwd=linux)
    terret("check", cwd=committed(linux))
    modes = run("git", "ls-files", "--stage", cwd=linux).stdout
    expect(modes.count("100755") > 10, f"the project has {modes.count('100755')} executables")

    windows = checked_out(linux, "windows")
    for command in ("check", "sync --locked", "sync", "check"):
        on_windows("terret", *command.split(), cwd=windows)
        equal(on_windows("git", "status", "--porcelain", cwd=windows), "", f"`{command}` on Windows changes nothing")
    for command in ("clean", "sync"):
        on_windows("terret", command, cwd=windows)
        on_windows("git", "add", "--all", cwd=windows)
    equal(on_windows("git", "ls-files", "--stage", cwd=windows), modes, "Windows writes the same bytes and modes anew")

    on_windows("terret", "new", "hook", "undone", cwd=windows)
    on_windows("terret", "undo", cwd=windows)
    equal(on_windows("git", "status", "--porcelain", cwd=windows), "", "an undo on Windows leaves nothing in git")
    on_windows("terret", "new", "hook", "made", cwd=windows)
    on_windows("git", "add", "--chmod=-x", ".terret/skills/own/run.sh", cwd=windows)
    on_windows("terret", "check", cwd=windows, code=1)
    for command in ("terret sync", "terret check", "git add --all", "git commit --message=Windows", "terret check"):
        on_windows(*command.split(), cwd=windows)
    run("git", "pull", "--quiet", windows, cwd=linux)
    for command in ("check", "sync --locked", "check"):
        terret(*command.split(), cwd=linux)
        equal(run("git", "status", "--porcelain", cwd=linux).stdout, "", f"`{command}` back on Linux changes nothing")
    expect((linux / ".terret/hooks/made/run.sh").stat().st_mode & 0o100, "a hook made on Windows is executable")

    on_windows("terret", "init", "fresh", "--example", cwd=top)
    on_windows("terret", "check", cwd=top / "fresh")
    terret("init", "twin", "--example", cwd=top)
    fresh, twin = ({name: it[1] for name, it in common.snapshot(top / at).items()} for at in ("fresh", "twin"))
    expect(fresh == twin, "the example has the same bytes on both", [it for it in twin if fresh.get(it) != twin[it]])


def programs() -> None:
    folder, shims = wine.scratch(), wine.scratch()
    common.write(shims, {"npx.cmd": "@echo npx got %*\r\n", "npx": SCRIPT})
    common.write(folder, {".terret/mcp.json": SERVERS})
    common.write(folder / ".terret/hooks/gate", {"hook.toml": "event = 'PreToolUse'\ncommand = './run.sh'\n"})
    common.write(folder / ".terret/hooks/gate", {"run.sh": shells.SCRIPT})
    common.choose_clients(folder, "claude")
    done = wine.run(EXE, "mcp", "exec", "db", cwd=folder, on_path=(shims,))
    expect("npx got -y db" in done.stdout, "a server starts through npx.cmd", done)
    test = (EXE, "hook", "test", "gate", "--command", "forbidden")
    done = wine.run(*test, "--json", cwd=folder, on_path=(wine.GIT,))
    expect(done.returncode == 0 and "not that" in done.stdout, "a script runs in Git's sh, which is not on PATH", done)
    done = wine.run(*test, cwd=folder, on_path=(shims,))
    expect(done.returncode == 1 and "`sh`" in done.stdout and "Git for Windows" in done.stdout, "or says so", done)


def guards() -> None:
    """Ordinary Windows spellings, in Copilot's PowerShell tool."""
    folder = wine.scratch()
    rules = "permissions.deny = ['Read(./.env)', 'Bash(touch denied:*)']\nprotect.paths = ['migrations/**']\n"
    common.write(folder, {".terret/settings.toml": rules, ".env": "A=1\n", "migrations/1.sql": "", "notes.md": ""})
    common.choose_clients(folder, "copilot")
    root = wine.path(folder)
    refused = [
        "cat .env", "type .env", "Get-Content .ENV", r"cat .\.env", rf"cat '{root}\.env'",
        f"cat '/c/{folder.name}/.env'", "echo x > migrations/2.sql", r"echo x > migrations\2.sql",
        r"rm migrations\1.sql", "Remove-Item migrations/1.sql", "Set-Content migrations/1.sql x", "& touch denied",
        "touch.exe denied", "cmd /c touch denied", 'pwsh -c "touch denied"',
    ]
    harmless = [r"cat .\notes.md", r"Get-Content migrations\1.sql", "cmd /c touch other"]
    for command in refused + harmless:
        payload = json.dumps({"cwd": root, "tool_name": "powershell", "tool_input": {"command": command}})
        done = wine.run(EXE, "hook", "run", "PreToolUse", "--client", "copilot", cwd=folder, stdin=payload)
        equal((done.returncode, '"deny"' in done.stdout), (0, command in refused), f"the guards judge {command}")


def user_scope() -> None:
    home = wine.scratch()
    source = {"terret.toml": "clients = ['zed', 'goose', 'windsurf']\n", "mcp.json": SERVERS}
    common.write(home / ".config/terret", source)
    profile = f"@set USERPROFILE={wine.path(home)}\n@set APPDATA={wine.path(home / 'Data')}\n"
    (home / "sync.cmd").write_text(f"{profile}@terret sync --user\n")
    done = wine.run("cmd", "/c", "sync.cmd", cwd=home)
    found = sorted(file.relative_to(home / "Data").as_posix() for file in home.glob("Data/**/*.*"))
    wanted = ["Block/goose/config/config.yaml", "Zed/settings.json", "devin/mcp_config.json"]
    expect(found == wanted, "the user scope goes below APPDATA where a client looks there", (found, done))


def in_cmd() -> None:
    """Wine's cmd runs both sides of `||` whatever happens, so where the call succeeds it gets only the call."""
    calls = [shells.payloads(f"touch {name}", Path(".")) for name in ("a", "forbidden")]
    for source in shells.SOURCES:
        folder = committed(wine.scratch())
        for entry in shells.synced(source, folder):
            if entry.event != "PreToolUse" or not shells.may_use(entry, "cmd"):
                continue
            wrong = []
            for has_terret, is_forbidden in [(True, False), (True, True), (False, True)]:
                line = entry.on_windows.split(" || ")[0] if has_terret else entry.on_windows
                (folder / "entry.cmd").write_text(f"@{line}\r\n")
                on_path = (wine.BUILT, wine.GIT) if has_terret else (wine.GIT, wine.SH)
                call = calls[is_forbidden][entry.client]
                done = wine.run("cmd", "/c", "entry.cmd", cwd=folder, on_path=on_path, stdin=call)
                wanted = shells.should_refuse(source, entry, "cmd", has_terret, is_forbidden)
                if shells.is_refusal(entry, done) != wanted:
                    wrong.append(done)
            expect(not wrong, f"{source}: {entry.client} in cmd", (entry, wrong))


if __name__ == "__main__":
    common.run_parts(round_trip, programs, guards, user_scope, in_cmd, tests)
