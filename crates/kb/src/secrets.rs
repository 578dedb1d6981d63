//! Pages name secrets that SOPS keeps; a value that slips into a page anyway goes no further.

use std::borrow::Cow;
use std::ops::Range;
use std::process::{Command, Stdio};

use serde_json::Value;
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, RelPath, Result};

use crate::layout::{Layout, View};
use crate::page::Page;
use crate::yaml;

pub const FIELD: &str = "x-terret-secrets";
const REDACTED: &str = "REDACTED";
/// Prefixes that issuers put on their tokens, each with the least length of the rest.
const PREFIXES: [(&str, usize); 17] = [
    ("ghp_", 36),
    ("gho_", 36),
    ("ghs_", 36),
    ("ghu_", 36),
    ("github_pat_", 40),
    ("glpat-", 20),
    ("sk-ant-", 30),
    ("sk-proj-", 30),
    ("sk_live_", 20),
    ("rk_live_", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("npm_", 36),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 35),
    ("AGE-SECRET-KEY-1", 50),
];

/// The places of what is plainly a credential, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let is_token = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let (mut found, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let length = text.as_bytes()[at..].iter().take_while(|byte| is_token(byte)).count();
        let secret = match text.get(at..at + length).unwrap_or_default() {
            "-----BEGIN" => private_key(&text[at..]),
            word => (length >= 20 && is_issued(word)).then_some(length),
        };
        found.extend(secret.map(|length| at..at + length));
        at += secret.unwrap_or(length) + 1;
    }
    found
}

fn is_issued(word: &str) -> bool {
    let random = |rest: &str| rest.contains(|c: char| c.is_ascii_digit()) && rest.contains(char::is_alphabetic);
    let rest = PREFIXES.iter().find_map(|(prefix, least)| word.strip_prefix(prefix).filter(|r| r.len() >= *least));
    let is_prose = word.starts_with(['A']) && !word.starts_with("AIza") && word.contains(char::is_lowercase);
    rest.is_some_and(random) && !is_prose && !word.contains("EXAMPLE")
}

/// The length of the PEM private key that `text` starts with.
fn private_key(text: &str) -> Option<usize> {
    let header = &text[..text.floor_char_boundary(50)];
    let content = header.find("PRIVATE KEY-----")? + "PRIVATE KEY-----".len();
    let length = text[content..].find("-----").unwrap_or(text.len() - content);
    let is_base64 =
        |run: &str| run.len() >= 60 && run.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(&b));
    text[content..content + length].split([' ', '\r', '\n', '\\']).any(is_base64).then_some(content + length)
}

/// `text` without its credentials.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for span in find(&text).into_iter().rev() {
        text.to_mut().replace_range(span, REDACTED);
    }
    text
}

/// A finding for each credential in `text`. It does not repeat the value.
pub fn findings(file: &RelPath, text: &str) -> Vec<Diagnostic> {
    let finding = |span: Range<usize>| {
        Diagnostic::error(Code::Secret, "this looks like a credential")
            .at(file, terret_model::text::line_at(text, span.start))
            .hint(format!("keep it in a SOPS file and name it under `{FIELD}`"))
    };
    find(text).into_iter().take(20).map(finding).collect()
}

/// One entry of a page's secrets: `VARIABLE: /secrets/file.sops.yaml#key.inner`.
pub struct Reference {
    variable: String,
    file: RelPath,
    keys: Vec<String>,
}

/// The page's secrets, each checked against the encrypted file that it names.
pub fn references(view: &View, page: &Page) -> Vec<std::result::Result<Reference, Diagnostic>> {
    let invalid = |message: String| {
        let hint = "write `VARIABLE: /secrets/NAME.sops.yaml#KEY`, and put the value there with `sops edit`";
        Diagnostic::error(Code::InvalidSecret, message).at(page.file, page.line_of(FIELD)).hint(hint)
    };
    match page.field(FIELD) {
        None => Vec::new(),
        Some(Value::Object(entries)) => {
            let one = |(variable, value): (&String, &Value)| {
                reference(view, page, variable, value).map_err(|why| invalid(format!("the secret `{variable}` {why}")))
            };
            entries.iter().map(one).collect()
        }
        Some(_) => vec![Err(invalid(format!("`{FIELD}` is not a mapping")))],
    }
}

fn reference(view: &View, page: &Page, variable: &str, value: &Value) -> std::result::Result<Reference, &'static str> {
    if variable.is_empty() || !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("is not named like an environment variable");
    }
    let (path, key) = value.as_str().and_then(|text| text.split_once('#')).ok_or("is no reference to a SOPS file")?;
    let from = if path.starts_with('/') { RelPath::root() } else { page.file.folder() };
    let file = from.follow(path.trim_start_matches('/')).ok_or("names a file outside the base")?;
    let text = view.text(&file).ok().flatten().ok_or("names a file that does not exist")?;
    let content = Value::Object(yaml::mapping(&file, &text).map_err(|_| "names a file that is not YAML or JSON")?);
    let keys: Vec<String> = key.split('.').map(str::to_owned).collect();
    match keys.iter().fold(&content, |at, key| &at[key]) {
        Value::String(value) if value.starts_with("ENC[") => Ok(Reference { variable: variable.into(), file, keys }),
        Value::Null => Err("names a key that its file does not have"),
        _ => Err("names a value that SOPS has not encrypted"),
    }
}

/// The variables that the concept `id` names, decrypted by the `sops` program.
pub fn decrypt(layout: &Layout, id: &str) -> Result<Vec<(String, String)>> {
    let (view, file) = (View::new(layout), layout.file(id)?);
    let text = view.text(&file)?.ok_or_else(|| crate::read::not_found(id))?;
    let references = references(&view, &Page::parse(&file, &text));
    if references.is_empty() {
        let problem = Diagnostic::error(Code::NoSecrets, format!("this page has no `{FIELD}`")).file(file);
        return Err(problem
            .hint("add it to the frontmatter, with entries such as `NAME: /secrets/a.sops.yaml#key`")
            .into());
    }
    let decrypted = |reference: Reference| -> Result<(String, String)> {
        let extract: String = reference.keys.iter().map(|key| format!("[{}]", Value::from(key.as_str()))).collect();
        let failed = |why: String| Diagnostic::error(Code::Sops, why).file(&reference.file);
        let output = Command::new("sops")
            .args(["--decrypt", "--extract", &extract])
            .arg(layout.on_disk(&reference.file)?)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| failed(format!("cannot run `sops`: {error}")).hint("install SOPS"))?;
        if !output.status.success() {
            let why = one_line(&String::from_utf8_lossy(&output.stderr), 300);
            return Err(failed(why).hint("check that SOPS finds one of the file's keys").into());
        }
        Ok((reference.variable, String::from_utf8_lossy(&output.stdout).into_owned()))
    };
    references.into_iter().map(|reference| decrypted(reference?)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_talk_about_them_stays() {
        let token = format!("ghp_{}", "a1".repeat(18));
        assert_eq!(redact(&format!("é={token}。")), "é=REDACTED。");
        let key = format!("a -----BEGIN RSA PRIVATE KEY-----\n{}\n-----END", "Ab1/".repeat(16));
        assert_eq!(redact(&key), "a REDACTED-----END");
        let talk = "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx AKIAIOSFODNN7EXAMPLE ASIA-pacific-region-plan-2026 \
                    -----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----";
        assert_eq!(redact(talk), talk);
    }
}
