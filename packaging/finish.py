"""Add the install scripts, the Homebrew formula and SHA256SUMS to a folder that has a release's five archives."""

import argparse
import hashlib
import re
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
PLATFORMS = ("Linux-X64", "Linux-ARM64", "macOS-X64", "macOS-ARM64", "Windows-X64")
TEMPLATES = ("install.sh", "install.ps1", "terret.rb")


def sha256(file: Path) -> str:
    """The file's sum, in hexadecimal."""
    if not file.is_file():
        sys.exit(f"the release lacks {file}")
    return hashlib.sha256(file.read_bytes()).hexdigest()


def main() -> None:
    """Fill each `@NAME@` of the templates in. A platform's name stands for the sum of its archive."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("homepage", help="the repository's address, such as https://github.com/OWNER/terret")
    arguments = parser.parse_args()
    folder, homepage = arguments.folder, arguments.homepage

    version = tomllib.loads((HERE.parent / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    values = {"VERSION": version, "HOMEPAGE": homepage, "URL": f"{homepage}/releases/download/v{version}"}
    values |= {platform: sha256(folder / f"terret-{platform}.tar.gz") for platform in PLATFORMS}
    for name in TEMPLATES:
        (folder / name).write_text(re.sub(r"@([\w-]+)@", lambda blank: values[blank[1]], (HERE / name).read_text()))

    sums = folder / "SHA256SUMS"
    sums.write_text("".join(f"{sha256(file)}  {file.name}\n" for file in sorted(folder.iterdir()) if file != sums))


if __name__ == "__main__":
    main()
