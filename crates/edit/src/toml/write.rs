//! New TOML text, in the 1.0 syntax that every reader knows.

use std::fmt::Write;

use serde_json::Value;

pub fn document(value: &Value) -> String {
    sections(&[], value, true)
}

/// Whether a value is written under headers instead of after `=`.
pub fn is_section(value: &Value) -> bool {
    value.is_object() || value.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(Value::is_object))
}

/// A table or list of tables with all that is below it, parted by empty lines.
pub fn sections(path: &[String], value: &Value, multi_line: bool) -> String {
    let mut paragraphs = Vec::new();
    collect(path, value, false, multi_line, &mut paragraphs);
    paragraphs.join("\n")
}

fn collect(path: &[String], value: &Value, element: bool, multi_line: bool, paragraphs: &mut Vec<String>) {
    if let Value::Array(list) = value {
        return list.iter().for_each(|table| collect(path, table, true, multi_line, paragraphs));
    }
    let entries = value.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let (tables, pairs): (Vec<_>, Vec<_>) = entries.partition(|(_, value)| is_section(value));
    let mut paragraph = match path {
        [] => String::new(),
        _ if element => format!("[[{}]]\n", dotted(path)),
        _ if pairs.is_empty() && !tables.is_empty() => String::new(),
        _ => format!("[{}]\n", dotted(path)),
    };
    for (name, value) in pairs {
        let value = match value {
            Value::String(text) if multi_line && text.contains('\n') => long_string(text),
            _ => inline(value),
        };
        let _ = writeln!(paragraph, "{} = {value}", key(name));
    }
    paragraphs.extend((!paragraph.is_empty()).then_some(paragraph));
    for (name, value) in tables {
        collect(&[path, std::slice::from_ref(name)].concat(), value, false, multi_line, paragraphs);
    }
}

pub fn dotted(path: &[String]) -> String {
    path.iter().map(|part| key(part)).collect::<Vec<_>>().join(".")
}

fn key(name: &str) -> String {
    let bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if bare { name.to_owned() } else { string(name) }
}

pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(list) => {
            format!("[{}]", list.iter().filter(|value| !value.is_null()).map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let pairs = map.iter().filter(|(_, value)| !value.is_null());
            let pairs: Vec<_> = pairs.map(|(name, value)| format!("{} = {}", key(name), inline(value))).collect();
            if pairs.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", pairs.join(", ")) }
        }
        Value::Number(number) if number.is_u64() && !number.is_i64() => format!("{number}.0"),
        _ => value.to_string(),
    }
}

fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    text.chars().for_each(|c| escape(c, &mut quoted));
    quoted + "\""
}

fn long_string(text: &str) -> String {
    let plain = |c: char| !c.is_control() || matches!(c, '\n' | '\t');
    // A literal string spares the reader doubled backslashes.
    if text.contains('\\') && !text.contains("'''") && !text.ends_with('\'') && text.chars().all(plain) {
        return format!("'''\n{text}'''");
    }
    let mut quoted = String::from("\"\"\"\n");
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\n' | '\t' => quoted.push(c),
            '"' if chars.peek().is_some_and(|next| *next != '"') => quoted.push(c),
            _ => escape(c, &mut quoted),
        }
    }
    quoted + "\"\"\""
}

fn escape(c: char, quoted: &mut String) {
    match c {
        '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
        _ if c.is_control() => quoted.push_str(&format!("\\u{:04X}", u32::from(c))),
        _ => quoted.push(c),
    }
}
