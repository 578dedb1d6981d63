//! Bearer tokens, each allowed to read named bases, to write their pages or to write their artifacts too.

use std::collections::BTreeMap;

use serde::Deserialize;
use terret_model::{Code, Diagnostic, Result, text};

use crate::bases::Bases;
use crate::settings::parse_toml;
use crate::tools::Access;

const VERSION: u32 = 1;
const SHORTEST: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tokens {
    version: u32,
    tokens: BTreeMap<String, Token>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Token {
    /// The variable that holds the token.
    env: Option<String>,
    sha256: Option<String>,
    #[serde(default)]
    read: Vec<String>,
    #[serde(default)]
    write: Vec<String>,
    #[serde(default)]
    artifacts: Vec<String>,
}

impl Token {
    fn access(&self, base: &str) -> Option<Access> {
        let scopes = [(&self.artifacts, Access::Artifacts), (&self.write, Access::Pages), (&self.read, Access::Read)];
        let scope = scopes.into_iter().find(|(names, _)| names.iter().any(|name| name == base || name == "*"));
        scope.map(|(_, access)| access)
    }
}

impl Tokens {
    pub fn parse(file: &str, source: &str, bases: &Bases, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut parsed: Self = parse_toml(file, source)?;
        let invalid = |message: String| Diagnostic::error(Code::InvalidToken, message).file(file);
        if parsed.version != VERSION {
            return Err(invalid(format!("this terret reads version {VERSION} only")).hint("upgrade terret").into());
        }
        let (served, mut seen) = (bases.0.iter().map(|base| base.name.as_str()), BTreeMap::new());
        for (name, token) in &mut parsed.tokens {
            let line = terret_edit::line_of(terret_model::Format::Toml, source, &["tokens", name]).unwrap_or(1);
            let refuse = |why: String, hint: &str| {
                Err(invalid(format!("the token `{name}` {why}")).line(line).hint(hint).into())
            };
            let hash = match (&token.env, token.sha256.take()) {
                (Some(env), None) => match variable(env).filter(|value| value.trim().len() >= SHORTEST) {
                    Some(value) => text::sha256(value.trim().as_bytes()),
                    None => {
                        return refuse(format!("needs {SHORTEST} characters or more in `{env}`"), "set that variable");
                    }
                },
                (None, Some(hash)) if hash.len() == 64 && hash.bytes().all(|b| b.is_ascii_hexdigit()) => {
                    hash.to_lowercase()
                }
                _ => {
                    return refuse(
                        "needs either `env` or `sha256`".into(),
                        "`sha256` is the token's hash in 64 hex digits",
                    );
                }
            };
            if let Some(twin) = seen.insert(hash.clone(), name) {
                return refuse(format!("has the same value as `{twin}`"), "give each its own");
            }
            let is_unknown = |base: &&String| *base != "*" && !served.clone().any(|known| known == *base);
            if let Some(base) = token.read.iter().chain(&token.write).chain(&token.artifacts).find(is_unknown) {
                return refuse(format!("names `{base}`, which is not served"), &text::suggest(base, served));
            }
            token.sha256 = Some(hash);
        }
        Ok(parsed)
    }

    /// The token's name, and the part of `bases` that it may use. Hashes are compared, so timing tells nothing.
    pub(super) fn admit(&self, presented: &str, bases: &Bases) -> Option<(String, Bases)> {
        let hash = text::sha256(presented.as_bytes());
        let (name, token) =
            self.tokens.iter().find(|(_, token)| !presented.is_empty() && token.sha256.as_ref() == Some(&hash))?;
        let allowed = bases.0.iter().filter_map(|base| Some(base.clone().limited_to(token.access(&base.name)?)));
        Some((name.clone(), Bases(allowed.collect())))
    }
}
