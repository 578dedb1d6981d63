//! Reading a file in any of the formats.

use serde_json::Value;
use terret_model::{Format, RelPath};

use crate::syntax::{Invalid, Node};
use crate::{json, lines, toml, yaml};

#[derive(Debug, Clone)]
pub enum Syntax {
    /// `None` for a file without any value.
    Json(Option<Node>),
    Toml(Vec<toml::read::Statement>),
    Yaml(Option<Node>),
}

pub fn read(format: Format, text: &str) -> Result<(Value, Syntax), Invalid> {
    let text = &*lines::cr_as_lf(format, text);
    match format {
        Format::Json | Format::Jsonc => {
            json::read::read(text, format == Format::Jsonc).map(|(value, root)| (value, Syntax::Json(root)))
        }
        Format::Toml => toml::read::read(text).map(|(value, statements)| (value, Syntax::Toml(statements))),
        Format::Yaml => Ok((yaml::read::value(text)?, Syntax::Yaml(yaml::read::root(text)))),
    }
}

/// The meaning of a file. One that is empty or holds only comments is `{}`; TOML's dates are strings.
pub fn parse(file: &RelPath, format: Format, text: &str) -> terret_model::Result<Value> {
    let text = lines::split_bom(text).1;
    let value = match format {
        Format::Yaml => yaml::read::value(text),
        _ => read(format, text).map(|(value, _)| value),
    };
    value.map_err(|error| error.report(file).into())
}
