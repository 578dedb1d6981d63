//! What a script or a guard decided, apart from any client's spelling.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::event;
use crate::rule::Decision;
use crate::template::get;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Answer {
    pub decision: Option<Decision>,
    pub reason: String,
    /// Text for the model.
    pub context: String,
    /// The tool's changed arguments, under their portable names.
    pub input: Option<Map<String, Value>>,
    /// Text for the user.
    pub message: String,
    /// Why the turn must end.
    pub stop: Option<String>,
}

impl Answer {
    pub fn decide(decision: Decision, reason: impl Into<String>) -> Self {
        Self { decision: Some(decision), reason: reason.into(), ..Self::default() }
    }

    pub fn deny(reason: impl Into<String>) -> Self {
        Self::decide(Decision::Deny, reason)
    }

    pub fn context(text: impl Into<String>) -> Self {
        Self { context: text.into(), ..Self::default() }
    }

    pub fn message(text: impl Into<String>) -> Self {
        Self { message: text.into(), ..Self::default() }
    }

    /// Reads what a script printed before it exited with 0. `strict` refuses plain text where a decision is due.
    pub fn parse(event: &str, stdout: &[u8], strict: bool) -> Result<Self, String> {
        let text = std::str::from_utf8(stdout).map_err(|_| "printed bytes that are not UTF-8")?;
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.starts_with('{') {
            let json = serde_json::from_str(text).map_err(|error| format!("printed broken JSON ({error})"))?;
            return Self::from_json(&json);
        }
        match event {
            event::SESSION_START | event::PROMPT => Ok(Self::context(text)),
            event::PRE_TOOL | event::PERMISSION if strict && !text.is_empty() => {
                Err("printed text that is not a JSON answer".into())
            }
            _ => Ok(Self::default()),
        }
    }

    fn from_json(json: &Value) -> Result<Self, String> {
        let find = |key: &str| get(json, &format!("hookSpecificOutput.{key}")).or_else(|| get(json, key));
        let text = |keys: &[&str]| keys.iter().find_map(|key| find(key)?.as_str()).unwrap_or_default().to_owned();
        let decision = match ["permissionDecision", "decision.behavior", "decision"].into_iter().find_map(find) {
            None => None,
            Some(word) => match word.as_str() {
                Some("deny" | "block") => Some(Decision::Deny),
                Some("ask") => Some(Decision::Ask),
                Some("allow" | "approve") => Some(Decision::Allow),
                Some("defer") => None,
                _ => return Err(format!("gave the unknown decision {word}")),
            },
        };
        let input = match find("updatedInput").or_else(|| find("decision.updatedInput")) {
            None => None,
            Some(input) => Some(input.as_object().ok_or("gave an `updatedInput` that is not an object")?.clone()),
        };
        Ok(Self {
            decision,
            reason: text(&["permissionDecisionReason", "decision.message", "reason"]),
            context: text(&["additionalContext"]),
            input,
            message: text(&["systemMessage"]),
            stop: (json.get("continue") == Some(&Value::Bool(false))).then(|| text(&["stopReason"])),
        })
    }

    /// Adds a later answer. The stricter decision wins, texts are joined, and the later input wins key by key.
    pub fn merge(&mut self, later: Self) {
        if later.decision > self.decision {
            (self.decision, self.reason) = (later.decision, later.reason);
        } else if later.decision == self.decision {
            join(&mut self.reason, &later.reason);
        }
        join(&mut self.context, &later.context);
        join(&mut self.message, &later.message);
        if let Some(input) = later.input {
            self.input.get_or_insert_default().extend(input);
        }
        self.stop = self.stop.take().or(later.stop);
    }
}

pub fn join(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(more);
}
