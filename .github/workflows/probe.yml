# Tests each client's data against its latest release. A failed job means that the client changed.
# Each job keeps its record; to take one over, put it in crates/clients/data/runs/.
name: Probe the latest clients

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    outputs:
      surfaces: ${{ steps.list.outputs.surfaces }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo build --locked --release --package terret
      - name: List the surfaces that run offline
        id: list
        run: |
          query='[.clients[].surfaces[] | select(.runs_offline and .package) | {id, package}]'
          echo "surfaces=$(target/release/terret clients --json | jq -c "$query")" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: terret
          path: target/release/terret

  probe:
    needs: build
    name: ${{ matrix.id }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.build.outputs.surfaces) }}
    env:
      SURFACE: ${{ matrix.id }}
      PACKAGE: ${{ matrix.package }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: terret
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - name: Install the client
        run: |
          sudo apt-get update && sudo apt-get install -y ripgrep
          case $PACKAGE in
            npm:*) npm install --global "${PACKAGE#*:}" ;;
            pypi:*) pipx install "${PACKAGE#*:}" ;;
            conda:*)
              "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/client" --override-channels --channel conda-forge "${PACKAGE#*:}"
              echo "$RUNNER_TEMP/client/bin" >> "$GITHUB_PATH" ;;
          esac
      - name: Allow the namespaces that cut off the network
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Probe
        run: |
          chmod +x terret
          mkdir data
          ./terret probe "$SURFACE" --record --data data
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: run-${{ matrix.id }}
          path: data/runs
