//! Finds fields and names in one row of a log.

use std::borrow::Cow;

use serde_json::Value;
use terret_clients::{Shape, UseForm};
use terret_model::text::wildcard;

/// Calls `visit` with each value at a dotted path.
pub fn each(value: &Value, path: &str, visit: &mut dyn FnMut(&Value)) {
    if path.is_empty() {
        return visit(value);
    }
    let (part, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Array(list) if part == "*" => list.iter().for_each(|inner| each(inner, rest, visit)),
        Value::Object(map) if part == "*" => map.values().for_each(|inner| each(inner, rest, visit)),
        Value::Object(map) => map.get(part).into_iter().for_each(|inner| each(inner, rest, visit)),
        Value::String(text) if text.starts_with(['{', '[']) => {
            serde_json::from_str(text).iter().for_each(|inner| each(inner, path, visit));
        }
        _ => {}
    }
}

pub fn text_at(value: &Value, path: &str) -> Option<String> {
    let mut found = None;
    each(value, path, &mut |inner| found = found.take().or_else(|| inner.as_str().map(str::to_owned)));
    found
}

pub fn fits(value: &Value, shape: &Shape) -> bool {
    shape.iter().all(|(path, wanted)| {
        let mut found = false;
        each(value, path, &mut |inner| found |= inner.as_str().map_or(wanted == "*", |text| wildcard(wanted, text)));
        found
    })
}

/// Words that a row of this form must hold, longest first. A row without them need not be parsed.
pub fn clues(form: &UseForm) -> Vec<String> {
    let literals = form.row.values().chain(form.call.values()).filter(|text| !text.contains('*'));
    let plain = |text: &str| text.chars().all(is_name_letter);
    let mut clues: Vec<String> = literals.filter(|text| plain(text)).map(|text| format!("\"{text}\"")).collect();
    let pattern = form.pattern.as_deref().unwrap_or_default().replace("{name}", " ");
    clues.extend(pattern.split(|letter| !is_name_letter(letter)).max_by_key(|word| word.len()).map(str::to_owned));
    clues.sort_by_key(|clue| std::cmp::Reverse(clue.len()));
    clues
}

/// The names in a call, each once. `None` if the field that holds them is missing.
pub fn names(call: &Value, form: &UseForm) -> Option<Vec<String>> {
    let mut found: Option<Vec<String>> = None;
    each(call, &form.name, &mut |value| {
        let names = match (&form.pattern, value) {
            (None, Value::String(name)) => vec![name.clone()],
            (None, _) => return,
            (Some(pattern), Value::String(text)) => captures(pattern, text),
            (Some(pattern), other) => captures(pattern, &other.to_string()),
        };
        found.get_or_insert_default().extend(names.into_iter().filter(|name| is_name(name)));
    });
    found.map(|mut names| {
        names.sort();
        names.dedup();
        names
    })
}

/// Each name that stands in `text` where the pattern has `{name}`. A backslash counts as a slash.
fn captures(pattern: &str, text: &str) -> Vec<String> {
    let Some((before, after)) = pattern.split_once("{name}") else { return Vec::new() };
    let text: Cow<'_, str> =
        if text.contains('\\') { text.replace("\\\\", "/").replace('\\', "/").into() } else { text.into() };
    let capture = |(end, _): (usize, &str)| {
        let head = text[..end].trim_end_matches(is_name_letter);
        head.ends_with(before).then(|| text[head.len()..end].to_owned())
    };
    text.match_indices(after).filter_map(capture).collect()
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || "-_.:".contains(letter)
}

/// Names are shown, so a log must not be able to put control characters or a flood of text in one.
fn is_name(name: &str) -> bool {
    (1..=128).contains(&name.len()) && name.contains(char::is_alphanumeric) && !name.contains(char::is_control)
}
