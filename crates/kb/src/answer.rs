//! A tool's result.

use serde_json::{Value, json};
use terret_model::{Diagnostic, Failure};

/// That of a failure is `{"errors": [...]}`.
pub struct Answer {
    pub value: Value,
    pub is_error: bool,
    /// What `value` holds under `errors`, for a caller that is no MCP client.
    pub errors: Vec<Diagnostic>,
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self { value: json!({"errors": failure.0}), is_error: true, errors: failure.0 }
    }
}
