//! Lossless edits of JSON, JSONC, TOML and YAML files, and of one marked block in a text file.
//!
//! An edit is a splice of the text, never a reprint. Each insertion has a shape that its removal recognises,
//! so taking out what was put in gives back the original bytes without any record of the first edit.

pub mod block;
mod brackets;
mod comments;
mod document;
mod edit;
mod json;
mod lines;
mod syntax;
mod toml;
mod yaml;

use serde_json::Value;
use terret_model::{Format, RelPath, Result};

pub use comments::comments;
pub use document::Document;
pub use edit::Edit;
pub use yaml::write::{inline as yaml_inline, is_special as is_special_in_yaml};

/// The meaning of a file. One that is empty or holds only comments is `{}`; TOML's dates are strings.
pub fn parse(file: &RelPath, format: Format, text: &str) -> Result<Value> {
    let text = lines::split_bom(text).1;
    let value = match format {
        Format::Yaml => yaml::read::value(text),
        _ => syntax::read(format, text).map(|(value, _)| value),
    };
    value.map_err(|error| error.report(file).into())
}

/// The line of a key, counted from 1. In a list, a part of the key is an index.
pub fn line_of(format: Format, text: &str, key: &[&str]) -> Option<usize> {
    Document::open(&RelPath::root(), format, text).ok()?.line_of(key)
}

/// The value at a key path.
pub fn get<'a>(root: &'a Value, key: &[String]) -> Option<&'a Value> {
    key.iter().try_fold(root, |value, part| value.get(part))
}

/// A whole new document. TOML has no null, so there nulls are left out.
pub fn render(format: Format, value: &Value) -> String {
    match format {
        Format::Json | Format::Jsonc => format!("{value:#}\n"),
        Format::Toml => toml::write::document(value),
        Format::Yaml => yaml::write::document(value),
    }
}
