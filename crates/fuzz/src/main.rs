//! The law that `TERRET_FUZZ_LAW` names, under libFuzzer; `run.sh` builds and starts it. Without one, it lists them.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use terret_fuzz::damage::Damage;
use terret_fuzz::{LAWS, Law};

static LAW: LazyLock<&Law> = LazyLock::new(|| {
    let Ok(name) = std::env::var("TERRET_FUZZ_LAW") else {
        LAWS.iter().for_each(|law| println!("{}", law.name));
        std::process::exit(0)
    };
    terret_fuzz::named(&name).expect("the name of a law")
});

fn write_samples() {
    let samples = LAW.samples;
    let Some(corpus) = std::env::var_os("TERRET_FUZZ_CORPUS").map(PathBuf::from) else { return };
    for (number, sample) in samples.iter().enumerate() {
        std::fs::write(corpus.join(format!("sample-{number}")), sample).expect("a writable corpus");
    }
}

fuzz_target!(init: write_samples(), |input: &[u8]| {
    (LAW.holds)(&String::from_utf8_lossy(input));
});

// libFuzzer's own changes to bytes seldom get past a syntax, so every other change is one that often does.
fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(data, size, most);
    }
    let text = Damage::new(seed.into()).to(String::from_utf8_lossy(&data[..size]).into_owned(), LAW.samples);
    let size = text.len().min(most);
    data[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
});
