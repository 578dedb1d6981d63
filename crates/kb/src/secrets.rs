//! Pages name secrets that SOPS keeps; a value that slips into a page anyway goes no further.

use std::ops::Range;
use std::process::{Command, Stdio};

use serde_json::Value;
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, RelPath, Result, credentials};

use crate::layout::Layout;
use crate::page::Page;
use crate::paths::not_found;
use crate::view::View;
use crate::yaml;

const FIELD: &str = "x-terret-secrets";

/// A finding for each credential in `text`. It does not repeat the value.
pub fn findings(file: &RelPath, text: &str) -> Vec<Diagnostic> {
    let finding = |span: Range<usize>| {
        Diagnostic::error(Code::Secret, "this looks like a credential")
            .at(file, terret_model::text::line_at(text, span.start))
            .hint(format!("keep it in a SOPS file and name it under `{FIELD}`; for a sample, write `<password>`"))
    };
    credentials::in_prose(text).into_iter().take(20).map(finding).collect()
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
    let text = view.text(&file)?.ok_or_else(|| not_found(id))?;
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
