//! Reading the TOML files of this crate, with errors that name the line.

use serde::de::DeserializeOwned;
use terret_model::text::{line_at, suggest};
use terret_model::{Diagnostic, Result};

pub fn parse<T: DeserializeOwned>(file: &str, text: &str, code: &'static str, hint: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| line_at(text, span.start));
        Diagnostic::error(code, error.message().trim_end()).at(file, line).hint(hint).into()
    })
}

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
