#!/bin/bash
# Coverage-guided fuzzing of every law, on stable Rust: `crates/fuzz/run.sh [SECONDS [LIBFUZZER FLAG…]]`.
# Inputs that break a law land in target/fuzz-findings/. Give one to the built program to see why.
set -euo pipefail
cd "$(dirname "$0")/../.."
host=$(rustc --print host-tuple)
coverage=(level=3 inline-8bit-counters pc-table trace-compares)
RUSTFLAGS="-Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
  cargo build --profile fuzz --target "$host" --package terret-fuzz --features libfuzzer
export TERRET_FUZZ_CORPUS=target/fuzz-corpus
mkdir -p $TERRET_FUZZ_CORPUS target/fuzz-findings
"target/$host/fuzz/terret-fuzz" $TERRET_FUZZ_CORPUS -artifact_prefix=target/fuzz-findings/ \
  -max_total_time="${1:-600}" -max_len=2048 -timeout=10 -rss_limit_mb=1024 "${@:2}"
