#!/bin/bash
# Coverage-guided fuzzing on stable Rust: `crates/fuzz/run.sh [SECONDS FOR EACH LAW [LAW…]]`.
# Each law's log, and any input that broke it, land in target/fuzz-findings/.
set -euo pipefail
cd "$(dirname "$0")/../.."
host=$(rustc --print host-tuple)
coverage=(level=3 inline-8bit-counters pc-table trace-compares)
RUSTFLAGS="-Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
  cargo build --profile fuzz --target "$host" --package terret-fuzz --features libfuzzer
program=target/$host/fuzz/terret-fuzz
laws=("${@:2}")
[ ${#laws[@]} -gt 0 ] || read -r -d '' -a laws < <("$program" && printf '\0')
# A law that is broken cannot remove its folders.
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
status=0
for law in "${laws[@]}"; do
  corpus=target/fuzz-corpus/$law log=target/fuzz-findings/$law.log verdict=holds
  mkdir -p "$corpus" target/fuzz-findings
  TERRET_FUZZ_LAW=$law TERRET_FUZZ_CORPUS=$corpus "$program" "$corpus" -artifact_prefix="target/fuzz-findings/$law-" \
    -max_total_time="${1:-20}" -max_len=4096 -timeout=10 -rss_limit_mb=1024 -print_final_stats=1 >"$log" 2>&1 ||
    { verdict="is broken, see $log" status=1; }
  echo "$law: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs, $verdict"
done
exit $status
