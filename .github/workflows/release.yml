# A tag such as v0.1.0 makes a draft release that holds the programs, the wheels and the npm tarballs.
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
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl, npm: linux-x64, archive: Linux-X64 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, npm: linux-arm64, archive: Linux-ARM64 }
          - { os: macos-latest, target: x86_64-apple-darwin, npm: darwin-x64, archive: macOS-X64 }
          - { os: macos-latest, target: aarch64-apple-darwin, npm: darwin-arm64, archive: macOS-ARM64 }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, npm: win32-x64, archive: Windows-X64 }
    runs-on: ${{ matrix.os }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - name: Build the wheel, and with it the program
        run: |
          # A static program runs on every Linux, so its wheel carries both tags.
          tags=()
          [ "$RUNNER_OS" != Linux ] || tags=(--compatibility manylinux_2_17 musllinux_1_1)
          pipx run maturin==1.16.0 build --profile dist --target "$TARGET" --out dist "${tags[@]}"
      - name: Pack the program
        run: |
          program=terret
          [ "$RUNNER_OS" != Windows ] || program=terret.exe
          tar -czf dist/terret-${{ matrix.archive }}.tar.gz LICENSE -C "target/$TARGET/dist" "$program"
          cp "target/$TARGET/dist/$program" dist/program-${{ matrix.npm }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.npm }}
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
      - name: Try the wheel
        run: |
          pipx install dist/*manylinux*x86_64*.whl
          terret init "$RUNNER_TEMP/example" --example
          terret -C "$RUNNER_TEMP/example" check
      - name: Draft the release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes -- * ../SHA256SUMS
