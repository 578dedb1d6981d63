//! Tells a literal credential from a harmless literal.

use serde_json::Value;
use terret_model::{Piece, pieces};

/// How the tokens of well-known issuers begin.
const PREFIXES: [&str; 19] = [
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "AIza",
    "npm_",
    "hf_",
    "sntrys_",
    "eyJ",
];
/// How the names of credentials end.
const ENDINGS: [&str; 10] = [
    "token",
    "secret",
    "password",
    "passwd",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "authorization",
    "credential",
];
/// Words that mark a value as one that the reader is to replace.
const STAND_INS: [&str; 9] = ["your", "example", "changeme", "placeholder", "replace", "xxxx", "<", "...", "_here"];

/// The key path, from `key` down, of the first literal in `value` that looks like a credential.
pub fn find(key: &str, value: &Value) -> Option<Vec<String>> {
    let below = match value {
        Value::String(text) => is_credential(key, text).then(Vec::new),
        Value::Object(map) => map.iter().find_map(|(key, value)| find(key, value)),
        Value::Array(items) => (0..items.len()).find_map(|at| {
            // `--token VALUE`
            let flag = at.checked_sub(1).and_then(|before| items[before].as_str()).filter(|flag| flag.starts_with('-'));
            find(flag.unwrap_or_default(), &items[at]).map(|_| Vec::new())
        }),
        _ => None,
    };
    below.map(|path| [vec![key.to_owned()], path].concat())
}

/// Whether `text`, the value of something called `name`, holds a literal credential. A default counts as a literal.
pub fn is_credential(name: &str, text: &str) -> bool {
    let literal = |piece: Piece<'_>| match piece {
        Piece::Text(text) | Piece::Variable { default: Some(text), .. } => text.to_owned(),
        Piece::Variable { .. } => "$".to_owned(),
    };
    let text: String = pieces(text).into_iter().map(literal).collect();
    let assigned = |part: &str| {
        part.split_once('=').or_else(|| part.split_once(": ")).is_some_and(|(name, value)| is_named(name, value))
    };
    let url_password =
        text.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@')?.0.split_once(':'));
    has_token(&text)
        || is_named(name, &text)
        || text.split(['?', '&', ';']).any(assigned)
        || url_password.is_some_and(|(_, word)| is_named("password", word))
}

/// Whether any word of the text has the shape of a well-known issuer's token, or the text holds a private key.
pub fn has_token(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    let is_token = |word: &str| {
        word.len() >= 20
            && PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            && !is_stand_in(word)
            && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    words.any(is_token) || text.contains("PRIVATE KEY-----")
}

fn is_named(name: &str, value: &str) -> bool {
    let bare: String = name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
    let named = ENDINGS.iter().any(|ending| bare.ends_with(ending)) || name.ends_with("_KEY") || name.ends_with("_PAT");
    let value =
        ["Bearer ", "Basic ", "Token "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value).trim();
    let reference = value.starts_with(['$', '{', '/', '~', '.', '-']) || value.contains("://") || value.ends_with('$');
    let variable_name = value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let a_word = value.len() < 16 && value.chars().all(|c| c.is_ascii_lowercase() || c == '-' || c == '_');
    named && value.len() >= 6 && !(reference || variable_name || a_word || value.contains(' ') || is_stand_in(value))
}

fn is_stand_in(text: &str) -> bool {
    let lower = text.to_lowercase();
    // The documented sample of an AWS key ends so, and is what people test such a check with.
    !text.starts_with("AKIA") && STAND_INS.iter().any(|word| lower.contains(word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_found_wherever_they_stand() {
        let token = format!("ghp_{}", "a1B2".repeat(9));
        for value in [
            json!({"ANY": token}),
            json!({"Authorization": "Bearer 9f8e7d6c5b4a"}),
            json!({"DB": "postgres://app:s3cr3tpw@db/x"}),
            json!({"API_KEY": "${KEY:-9f8e7d6c5b4a}"}),
            json!(["--api-key", "9f8e7d6c5b4a"]),
            json!(["--header", "Authorization: Bearer 9f8e7d6c5b4a"]),
            json!("https://example.org/mcp?a=1&token=9f8e7d6c5b4a"),
        ] {
            assert!(find("k", &value).is_some(), "{value}");
        }
    }

    #[test]
    fn references_and_ordinary_values_pass() {
        for value in [
            json!({"Authorization": "Bearer ${TOKEN}", "API_KEY": "${input:key}", "TOKEN": "YOUR_TOKEN_HERE"}),
            json!({"LOG_LEVEL": "debug", "MAX_TOKENS": "100000", "SSH_KEY": "~/.ssh/id", "SORT_KEY": "name"}),
            json!(["-y", "sk-learn-documentation-server", "postgres://postgres:postgres@localhost/db"]),
        ] {
            assert_eq!(find("k", &value), None, "{value}");
        }
    }
}
