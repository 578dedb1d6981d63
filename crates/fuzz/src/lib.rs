//! Laws that hold for any input. A law panics where it is broken, and so does any parser that it reaches.
//!
//! An input's first byte picks the law, and the rest is its text. The tests run a few seeded mutations of each
//! sample; `run.sh` runs the same laws under libFuzzer.

mod bases;
mod editors;
mod hooks;
mod sources;

use terret_model::{Format, RelPath};

/// Separates the parts of a text, for a law that takes several.
const PART: char = '¦';

pub struct Law {
    pub name: &'static str,
    pub holds: fn(&str),
    pub samples: &'static [&'static str],
}

const fn law(name: &'static str, holds: fn(&str), samples: &'static [&'static str]) -> Law {
    Law { name, holds, samples }
}

pub const LAWS: &[Law] = &[
    law("json", |text| editors::edits_reverse(Format::Json, text), editors::JSON),
    law("jsonc", |text| editors::edits_reverse(Format::Jsonc, text), editors::JSONC),
    law("toml", |text| editors::edits_reverse(Format::Toml, text), editors::TOML),
    law("yaml", |text| editors::edits_reverse(Format::Yaml, text), editors::YAML),
    law("strings", editors::text_stays_text, editors::STRINGS),
    law("blocks", editors::blocks_reverse, editors::BLOCKS),
    law("frontmatter", sources::frontmatter_becomes_yaml, sources::DOCUMENTS),
    law("documents", sources::documents_render, sources::DOCUMENTS),
    law("servers", sources::servers_render, sources::SERVERS),
    law("config", sources::config_is_read, sources::CONFIGS),
    law("client", sources::client_is_read, sources::CLIENTS),
    law("ledger", sources::ledger_deletes_nothing_foreign, sources::LEDGERS),
    law("shell", hooks::quoting_holds, hooks::SCRIPTS),
    law("hook-files", hooks::files_are_read, hooks::FILES),
    law("hook-import", hooks::imports_are_valid, hooks::NATIVE),
    law("payloads", hooks::payloads_are_answered, hooks::PAYLOADS),
    law("pages", bases::pages_are_linted, bases::PAGES),
];

pub fn check(input: &[u8]) {
    if let Some((choice, text)) = input.split_first()
        && let Some(law) = LAWS.get(usize::from(*choice))
    {
        (law.holds)(&String::from_utf8_lossy(text));
    }
}

/// Every sample, as an input.
pub fn samples() -> impl Iterator<Item = Vec<u8>> {
    let inputs = |(law, choice): (&'static Law, u8)| {
        law.samples.iter().map(move |sample| [&[choice], sample.as_bytes()].concat())
    };
    LAWS.iter().zip(0..).flat_map(inputs)
}

fn parts<const N: usize>(text: &str) -> [&str; N] {
    let mut parts = text.splitn(N, PART);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

fn file() -> RelPath {
    RelPath::of("file")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUNDS: usize = 60;
    const SCRAPS: [&str; 24] = [
        "", "\n", "\r", " ", "\t", "é", "#", ",", ":", "-", "\"", "'", "[", "]", "{", "}", "\\", "`", "\0", "\u{85}",
        "\u{feff}", "---\n", "-->", "${",
    ];

    /// Inputs that once broke a law.
    const FINDINGS: &[(&str, &str)] = &[
        ("json", "{\n}\r¦k¦1"),
        ("blocks", "a\r¦b"),
        ("frontmatter", "---\na: 1\n-b:\n  c: 2\n---\n"),
        ("frontmatter", "---\na\0b: c\n---\n"),
        ("frontmatter", "---\n{a:' b}\n---\n"),
    ];

    #[test]
    fn what_fuzzing_found_stays_fixed() {
        for (name, text) in FINDINGS {
            (LAWS.iter().find(|law| law.name == *name).unwrap().holds)(text);
        }
    }

    #[test]
    fn every_law_holds_for_its_samples_and_for_seeded_damage() {
        let mut state = 1_u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % bound
        };
        let mut broken = Vec::new();
        for law in LAWS {
            let damaged = (0..ROUNDS).map(|_| {
                let mut letters: Vec<_> = law.samples[below(law.samples.len())].chars().map(String::from).collect();
                for _ in 0..=below(3) {
                    let at = below(letters.len());
                    letters[at] = [SCRAPS[below(SCRAPS.len())], if below(2) == 0 { &letters[at] } else { "" }].concat();
                }
                letters.concat()
            });
            let texts = law.samples.iter().map(|sample| (*sample).to_owned()).chain(damaged);
            let breaks = |text: &String| std::panic::catch_unwind(|| (law.holds)(text)).is_err();
            broken.extend(texts.filter(breaks).map(|text| format!("{}: {text:?}", law.name)));
        }
        assert!(broken.is_empty(), "{}", broken.join("\n"));
    }
}
