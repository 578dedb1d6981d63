//! A rule, skill, subagent or command as its client parses it.

use std::sync::Arc;

use serde_json::Value;
use terret_clients::{Slot, Syntax};
use terret_dialects::frontmatter;
use terret_model::{Field, Format, Front, RelPath, Result};

/// Native keys and a body.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Page {
    pub front: Front,
    pub body: Arc<str>,
    /// The frontmatter can be made sense of, but is not YAML.
    pub is_lax: bool,
}

impl Page {
    /// `text` has LF endings. Without a slot it is Markdown.
    pub fn parse(path: &RelPath, text: &str, slot: Option<&Slot>) -> Result<Self> {
        if let Some(slot) = slot {
            if slot.syntax == Syntax::Plain {
                return Ok(Self { body: text.into(), ..Self::default() });
            }
            if let Some(format) = slot.syntax.format() {
                let format = if format == Format::Json { Format::Jsonc } else { format };
                return Ok(Self::of_table(&terret_edit::parse(path, format, text)?, slot));
            }
        }
        let (front, body) = frontmatter::parse(path, text)?;
        let block = text[..text.len() - body.len()].trim().trim_matches('-');
        let is_doubtful = front.0.iter().any(|field| field.spelling.is_none());
        let is_lax = is_doubtful && terret_edit::parse(path, Format::Yaml, block).is_err();
        Ok(Self { front, body: body.into(), is_lax })
    }

    pub(crate) fn of_table(table: &Value, slot: &Slot) -> Self {
        let keys = table.as_object().into_iter().flatten();
        let front = Front(keys.map(|(key, value)| Field::new(key, value.clone())).collect());
        let body = front.text(slot.body_key.as_deref().unwrap_or("prompt")).unwrap_or_default().into();
        Self { front, body, is_lax: false }
    }
}
