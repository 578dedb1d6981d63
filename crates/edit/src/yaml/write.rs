//! New YAML text that readers of versions 1.1 and 1.2 agree on.

use serde_json::Value;

use crate::edit::is_empty;

/// A longer key needs a `?` before it.
const LONGEST_KEY: usize = 1000;

pub fn document(value: &Value) -> String {
    block(value, "", "  ").map_or_else(|| inline(value), |lines| lines.join("\n")) + "\n"
}

/// A value on one line: plain where that is safe, else double-quoted; lists and maps in flow style.
pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => string(text, false),
        _ => flow(value),
    }
}

/// A value that will stand between brackets.
pub fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text, true),
        Value::Array(list) => format!("[{}]", list.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            format!("{{{}}}", map.iter().map(|(name, value)| flow_pair(name, value)).collect::<Vec<_>>().join(", "))
        }
        // YAML 1.1 wants a point and a signed exponent.
        Value::Number(number) => match number.to_string().split_once('e') {
            Some((digits, exponent)) => {
                let point = if digits.contains('.') { "" } else { ".0" };
                format!("{digits}{point}e{}{exponent}", if exponent.starts_with(['-', '+']) { "" } else { "+" })
            }
            None => number.to_string(),
        },
        _ => value.to_string(),
    }
}

pub fn flow_pair(name: &str, value: &Value) -> String {
    let key = string(name, true);
    format!("{}{key}: {}", if key.len() > LONGEST_KEY { "? " } else { "" }, flow(value))
}

/// The entries of a map or list that has any, each without its last line ending.
fn block(value: &Value, indent: &str, step: &str) -> Option<Vec<String>> {
    match value {
        _ if is_empty(value) => None,
        Value::Object(map) => Some(map.iter().map(|(name, value)| entry(Some(name), value, indent, step)).collect()),
        Value::Array(list) => Some(list.iter().map(|value| entry(None, value, indent, step)).collect()),
        _ => None,
    }
}

/// A key with its value, or else an element, without its last line ending.
pub fn entry(name: Option<&str>, value: &Value, indent: &str, step: &str) -> String {
    let Some(name) = name else {
        let lines = block(value, &format!("{indent}  "), step).map(|lines| lines.join("\n"));
        return format!("{indent}- {}", lines.unwrap_or_else(|| inline(value)).trim_start_matches(' '));
    };
    let key = string(name, false);
    let key = if key.len() > LONGEST_KEY { format!("? {key}\n{indent}") } else { key };
    format!("{indent}{key}:{}", after_colon(value, indent, step))
}

pub fn after_colon(value: &Value, indent: &str, step: &str) -> String {
    match block(value, &format!("{indent}{step}"), step) {
        Some(lines) => format!("\n{}", lines.join("\n")),
        None => format!(" {}", inline(value)),
    }
}

fn string(text: &str, in_flow: bool) -> String {
    if is_plain(text) && !(in_flow && text.contains([',', '[', ']', '{', '}', ':', '?'])) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            _ if is_special(c) => quoted.push_str(&format!("\\u{:04X}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    let opens_well = match text.as_bytes() {
        [b'/' | b'$' | b'(', ..] | [b'.', b'/', ..] => true,
        _ => text.starts_with(char::is_alphabetic),
    };
    // Some readers take `e5` for a number, and some `inf` and `nan`.
    let numeric = text.parse::<f64>().is_ok() || format!("1{text}").parse::<f64>().is_ok();
    opens_well
        && !numeric
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
        && !text.contains(is_special)
        && ![": ", " #", "---"].iter().any(|mark| text.contains(mark))
}

/// Characters that some reader refuses, drops or takes for a line break.
pub fn is_special(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
