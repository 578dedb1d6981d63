//! The lines of keys in the TOML files of this crate, for errors.

use terret_model::Diagnostic;
use terret_model::text::suggest;

/// The first line that sets `key` or opens it as a table.
pub fn line_of_key(text: &str, key: &str) -> usize {
    let sets = |line: &str| {
        let name = line.split(['=', ']']).next().unwrap_or_default();
        name.split('.').any(|part| part.trim_matches([' ', '\t', '[', '"', '\'']) == key)
    };
    text.lines().position(sets).map_or(1, |index| index + 1)
}

pub fn unknown_key(file: &str, text: &str, key: &str, known: &[&'static str]) -> Diagnostic {
    Diagnostic::error("unknown-key", format!("there is no key `{key}` here"))
        .at(file, line_of_key(text, key))
        .hint(suggest(key, known.iter().copied()))
}
