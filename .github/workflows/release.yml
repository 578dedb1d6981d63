# A tag such as v0.2.0 makes a draft release that holds the archives, wheels, npm tarballs, install scripts and
# Homebrew formula.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install maturin==1.16.0
      - if: runner.os == 'Linux'
        run: pip install ziglang==0.15.2
      - run: bash packaging/build.sh "$TARGET" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Pack the npm tarballs
        run: |
          programs=()
          for file in dist/program-*; do programs+=("${file#dist/program-}=$file"); done
          python3 packaging/npm/build.py dist "${programs[@]}"
          rm dist/program-*
      - name: Write the install scripts, the formula and the sums
        run: python3 packaging/finish.py dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Try the install script
        run: |
          TERRET_DOWNLOAD_URL=file://$PWD/dist TERRET_INSTALL_DIR=$RUNNER_TEMP/bin sh dist/install.sh
          "$RUNNER_TEMP/bin/terret" --version
      - name: Try the wheel
        run: |
          pipx install dist/*manylinux*x86_64*.whl
          terret init "$RUNNER_TEMP/example" --example
          terret -C "$RUNNER_TEMP/example" check
      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes -- *
