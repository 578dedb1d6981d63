//! The TOML files of this crate, line by line.

use serde_json::Value;
use terret_model::text::suggest;
use terret_model::{Code, Diagnostic};

/// The first line that sets `key` or opens it as a table.
pub fn line_of_key(text: &str, key: &str) -> usize {
    let sets = |line: &str| {
        let name = line.split(['=', ']']).next().unwrap_or_default();
        name.split('.').any(|part| part.trim_matches([' ', '\t', '[', '"', '\'']) == key)
    };
    text.lines().position(sets).map_or(1, |index| index + 1)
}

pub fn unknown_key(file: &str, text: &str, key: &str, known: &[&'static str]) -> Diagnostic {
    Diagnostic::error(Code::UnknownKey, format!("there is no key `{key}` here"))
        .at(file, line_of_key(text, key))
        .hint(suggest(key, known.iter().copied()))
}

/// The keys of a file whose every value is on one line and is spelt as in JSON. `None` if it needs a TOML parser,
/// which for a few dozen hooks would take longer than the rest of the runner.
pub fn plain_keys(text: &str) -> Option<Vec<(&str, Value)>> {
    if text.bytes().any(|byte| byte.is_ascii_control() && byte != b'\n') {
        return None;
    }
    let mut keys = Vec::new();
    for line in text.lines().map(|line| line.trim_matches(' ')).filter(|it| !it.is_empty() && !it.starts_with('#')) {
        let (key, value) = line.split_once('=').filter(|(_, value)| !value.contains('\\'))?;
        let (key, value) = (key.trim_end_matches(' '), serde_json::from_str::<Value>(value).ok()?);
        let is_bare = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let is_list = value.as_array().is_some_and(|list| list.iter().all(Value::is_string));
        let is_plain = is_bare && (value.is_string() || value.is_i64() || is_list);
        (is_plain && keys.len() < 16 && keys.iter().all(|(other, _)| *other != key))
            .then(|| keys.push((key, value)))?;
    }
    Some(keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_keys_are_what_a_toml_parser_reads() {
        let lines = [
            "",
            "# a = 1",
            "a = 1",
            "a=\"x = y # z\"",
            " b = [\"é\", \"\"] ",
            "b = []",
            "c = -5",
            "c = -0",
            "c = 01",
            "c = 1.0",
            "c = 9223372036854775808",
            "c = null",
            "c = {}",
            "c = [1]",
            "c = [\"x\",]",
            "c = 'x'",
            "c = \"\\/\"",
            "c = \"\u{7f}\"",
            "c = \"x\" # y",
            "c = \"\"\"",
            "c.d = 1",
            "= 1",
            "c d = 1",
            "[x-a]",
            "#\u{1}",
            "\u{a0}",
            "c = \"\u{85}\"",
            "c = 1\r",
            "c",
        ];
        let texts = lines.iter().flat_map(|first| lines.map(|second| format!("{first}\n{second}")));
        let read: Vec<_> = texts.filter_map(|text| Some((Value::from_iter(plain_keys(&text)?), text))).collect();
        assert!(read.len() >= 40, "{}", read.len());
        for (keys, text) in read {
            assert_eq!(Some(keys), toml::from_str(&text).ok(), "{text}");
        }
    }
}
