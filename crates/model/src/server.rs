//! MCP servers, and the variable references in them.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Meta;

/// The key that lists the only tools of a server that may be called, and the one that lists those that may not.
pub const ENABLED_TOOLS: &str = "tools";
pub const DISABLED_TOOLS: &str = "disabled_tools";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

impl Transport {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
        }
    }
}

/// Strings may hold `${VAR}` and `${VAR:-default}`: see [`pieces`].
#[derive(Debug, Clone, PartialEq)]
pub struct Server {
    pub meta: Meta,
    pub transport: Transport,
    /// The program of a stdio server, or the URL of a remote one.
    pub target: String,
    pub args: Vec<String>,
    /// The environment of a stdio server, or the headers of a remote one.
    pub values: Vec<(String, String)>,
    /// Every other key but `clients`, `except` and `x-ID`.
    pub other: Map<String, Value>,
    /// The `x-ID` keys, by client or surface id.
    pub native: Vec<(String, Map<String, Value>)>,
}

impl Server {
    /// The names under `key`, if that is one of the two lists of tools.
    pub fn tool_list(&self, key: &str) -> Option<Vec<&str>> {
        let list = self.other.get(key).filter(|_| [ENABLED_TOOLS, DISABLED_TOOLS].contains(&key))?;
        list.as_array()?.iter().map(Value::as_str).collect()
    }

    /// The names of the variables that it refers to, each once, in order.
    pub fn variables(&self) -> Vec<&str> {
        let texts = [&self.target].into_iter().chain(&self.args).chain(self.values.iter().map(|(_, value)| value));
        let mut names = Vec::new();
        for piece in texts.flat_map(|text| pieces(text)) {
            if let Piece::Variable { name, .. } = piece
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
        names
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Variable { name: &'a str, default: Option<&'a str> },
}

/// Splits text at its `${VAR}` and `${VAR:-default}` references. Any other `${…}` is text.
pub fn pieces(text: &str) -> Vec<Piece<'_>> {
    let (mut found, mut done) = (Vec::new(), 0);
    for (start, _) in text.match_indices("${") {
        let Some((inner, _)) = text[start + 2..].split_once('}') else { break };
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if start >= done && is_name {
            found.extend((start > done).then(|| Piece::Text(&text[done..start])));
            found.push(Piece::Variable { name, default });
            done = start + inner.len() + 3;
        }
    }
    found.extend((done < text.len()).then(|| Piece::Text(&text[done..])));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_well_formed_references_are_variables() {
        let expected =
            [Piece::Text("a ${input:x} "), Piece::Variable { name: "B", default: Some("c") }, Piece::Text("${")];
        assert_eq!(pieces("a ${input:x} ${B:-c}${"), expected);
    }
}
