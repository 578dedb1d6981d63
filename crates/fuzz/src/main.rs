//! The laws under libFuzzer; `run.sh` builds and starts it.

#![no_main]

use std::path::PathBuf;

fn write_samples() {
    let Some(corpus) = std::env::var_os("TERRET_FUZZ_CORPUS").map(PathBuf::from) else { return };
    for (number, input) in terret_fuzz::samples().enumerate() {
        std::fs::write(corpus.join(format!("sample-{number}")), input).expect("a writable corpus");
    }
}

libfuzzer_sys::fuzz_target!(init: write_samples(), |input: &[u8]| terret_fuzz::check(input));
