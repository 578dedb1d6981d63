"""Pack the npm tarballs: one for each given program, and `terret`, which picks among them.

    python3 packaging/npm/build.py OUT linux-x64=target/release/terret [PLATFORM=PROGRAM ...]
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
PLATFORMS = ("linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64")


def pack(out: Path, manifest: Mapping[str, object], files: Mapping[str, Path]) -> None:
    """Write one tarball to `out`. Whatever lies in `bin/` is made executable."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "bin").mkdir()
        (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
        for name, source in {**files, "LICENSE": REPOSITORY / "LICENSE"}.items():
            shutil.copyfile(source, folder / name).chmod(0o755 if name.startswith("bin/") else 0o644)
        npm = shutil.which("npm") or "npm"
        subprocess.run([npm, "pack", "--silent", "--pack-destination", out], cwd=folder, check=True)


def given_program(argument: str) -> tuple[str, Path]:
    """Read `PLATFORM=PROGRAM`."""
    platform, _, program = argument.partition("=")
    if platform not in PLATFORMS or not Path(program).is_file():
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(PLATFORMS)}, then `=` and a file")
    return platform, Path(program)


def main() -> None:
    """Pack what the arguments name."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("programs", nargs="+", type=given_program, metavar="PLATFORM=PROGRAM")
    arguments = parser.parse_args()
    out, programs = arguments.out.resolve(), dict(arguments.programs)
    out.mkdir(parents=True, exist_ok=True)

    package = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]["package"]
    description = tomllib.loads((REPOSITORY / "crates/terret/Cargo.toml").read_text())["package"]["description"]
    common = {"version": package["version"], "description": description, "license": package["license"]}
    for platform, program in programs.items():
        system, processor = platform.split("-")
        inside = "bin/terret.exe" if system == "win32" else "bin/terret"
        pack(out, {"name": f"terret-{platform}", **common, "os": [system], "cpu": [processor]}, {inside: program})

    # One file name has to serve every system, and Windows runs nothing without `.exe`.
    manifest = {
        "name": "terret",
        **common,
        "bin": {"terret": "bin/terret.exe"},
        "scripts": {"preinstall": "node install.mjs"},
        "optionalDependencies": {f"terret-{platform}": package["version"] for platform in programs},
    }
    pack(out, manifest, {"bin/terret.exe": HERE / "launcher.sh", "install.mjs": HERE / "install.mjs"})


if __name__ == "__main__":
    main()
