//! Reads YAML that has to be a mapping.

use serde_json::{Map, Value};
use terret_model::{Code, Diagnostic, Format, RelPath};

pub type Fields = Map<String, Value>;

pub fn mapping(file: &RelPath, text: &str) -> std::result::Result<Fields, Diagnostic> {
    let not_a_mapping =
        || Diagnostic::error(Code::InvalidYaml, "this is not a mapping").file(file).hint("write `key: value`");
    match terret_edit::parse(file, Format::Yaml, text) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(not_a_mapping()),
        Err(failure) => Err(failure.0.into_iter().next().unwrap_or_else(not_a_mapping)),
    }
}
