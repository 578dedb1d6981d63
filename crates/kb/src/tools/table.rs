//! The tools' names, descriptions and arguments.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};
use terret_model::{Code, Diagnostic, Result, text};

use crate::arguments::{Arguments, invalid};
use crate::paths::excerpt;

const QUERY_BYTES: usize = 2000;

/// What may be done to a base. Each includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    #[default]
    Read,
    Pages,
    /// Skills, hooks and instructions, which reach every repository that uses the base.
    Artifacts,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    #[serde(skip)]
    pub name: String,
    pub description: String,
    #[serde(default)]
    pub needs: Access,
    /// It can delete a file.
    #[serde(default)]
    pub destructive: bool,
    #[serde(default)]
    required: Vec<String>,
    properties: Arguments,
}

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let table: Arguments = serde_json::from_str(include_str!("tools.json")).expect("the embedded table is JSON");
    let tool = |(name, entry)| {
        let mut tool = Tool { name, ..serde_json::from_value(entry).expect("the embedded table lists tools") };
        tool.properties.extend(tool.writes().then(|| ("reason".to_owned(), json!({"type": "string"}))));
        tool
    };
    table.into_iter().map(tool).collect()
});

impl Tool {
    pub fn named(name: &str) -> Result<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let hint = text::suggest(&excerpt(name), TOOLS.iter().map(|tool| tool.name.as_str()));
            Diagnostic::error(Code::UnknownTool, format!("there is no tool `{}`", excerpt(name))).hint(hint).into()
        })
    }

    pub fn writes(&self) -> bool {
        self.needs > Access::Read
    }

    /// With several bases a tool takes `kb`, the name of one.
    pub fn schema(&self, several_bases: bool) -> Arguments {
        let mut properties = self.properties.clone();
        properties.extend(several_bases.then(|| ("kb".to_owned(), json!({"type": "string"}))));
        let mut schema =
            Arguments::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
        schema.extend((!self.required.is_empty()).then(|| ("required".to_owned(), json!(self.required))));
        schema.insert("additionalProperties".into(), false.into());
        schema
    }

    /// A misspelt `if_match` must not switch the check off, so nothing unknown is let through.
    pub fn check(&self, arguments: &Arguments) -> Result<()> {
        for (name, value) in arguments {
            let Some(expected) = self.properties.get(name).and_then(|property| property["type"].as_str()) else {
                let unknown =
                    Diagnostic::error(Code::InvalidArguments, format!("`{}` takes no `{}`", self.name, excerpt(name)));
                let hint = text::suggest(&excerpt(name), self.properties.keys().map(String::as_str));
                return Err(if self.properties.is_empty() { unknown } else { unknown.hint(hint) }.into());
            };
            let fits = match expected {
                "string" => value.is_string(),
                "integer" => value.is_u64(),
                "boolean" => value.is_boolean(),
                "object" => value.is_object(),
                _ => value.is_array() || name == "where",
            };
            if !fits && !value.is_null() {
                return Err(invalid(&format!("`{name}` must be of type {expected}")));
            }
        }
        if arguments.get("query").and_then(Value::as_str).is_some_and(|query| query.len() > QUERY_BYTES) {
            return Err(invalid(&format!("`query` is over the limit of {QUERY_BYTES} bytes")));
        }
        let missing = self.required.iter().find(|name| arguments.get(*name).is_none_or(Value::is_null));
        missing.map_or(Ok(()), |name| Err(invalid(&format!("`{}` needs `{name}`", self.name))))
    }
}
