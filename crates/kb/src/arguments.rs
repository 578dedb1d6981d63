//! A tool's arguments.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure, RelPath, Result, credentials};

use crate::paths::{excerpt, inside};

pub type Arguments = Map<String, Value>;

pub fn invalid(message: &str) -> Failure {
    Diagnostic::error(Code::InvalidArguments, one_line(&credentials::redact(message), 300)).into()
}

pub fn bounded(given: Option<usize>, default: usize, most: usize) -> usize {
    given.unwrap_or(default).clamp(1, most)
}

pub fn folder(given: Option<&str>) -> Result<RelPath> {
    match given.unwrap_or_default().trim_matches('/') {
        "" | "." => Ok(RelPath::root()),
        path => inside(path).ok_or_else(|| invalid(&format!("`{}` is not a folder inside this base", excerpt(path)))),
    }
}

pub fn typed<T: DeserializeOwned>(arguments: impl Into<Value>) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|error| invalid(&error.to_string()))
}
