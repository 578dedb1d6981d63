//! Marks the descriptions by which skills, subagents and commands are listed to the model.

use serde_json::{Map, Value, json};
use terret_clients::Slot;
use terret_model::{Format, Front};

use crate::marker::Marker;

/// A client may shorten a description, so the marker stays near its start.
const REACH: usize = 80;

/// The file with the marker in its description. `None` if it has none.
pub fn mark(text: &str, marker: Marker) -> Option<String> {
    let mut lines =
        text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    lines
        .find(|(_, line)| !line.trim_start_matches('\u{feff}').trim().is_empty())
        .filter(|(_, line)| line.trim_end().ends_with("---"))?;
    let mut front = lines.take_while(|(_, line)| line.trim_end() != "---");
    let (start, first) = front.find(|(_, line)| line.trim_start_matches(['"', '\'']).starts_with("description"))?;
    let more: usize =
        front.map(|(_, line)| line).take_while(|line| line.starts_with(char::is_whitespace)).map(str::len).sum();
    let (from, to) = (start + first.find(':')? + 1, start + first.len() + more);
    Some([&text[..from], &stamp(&text[from..to], marker)?, &text[to..]].concat())
}

/// The file with the marker in the first line of its body, which a client may list for want of a description.
pub fn mark_body(text: &str, body: &str, marker: Marker) -> Option<String> {
    let line = body.lines().find(|line| line.contains(char::is_alphabetic) && !line.starts_with("<!--"))?;
    let from = text.len().saturating_sub(body.len() + text.matches('\r').count());
    let at = text.match_indices(line).map(|(at, _)| at).find(|at| *at >= from)?;
    Some([&text[..at], &stamp(line, marker)?, &text[at + line.len()..]].concat())
}

/// Writes the marker over plain words, which changes neither the length nor whether the text is valid YAML.
fn stamp(value: &str, marker: Marker) -> Option<String> {
    let starts_word = |(at, letter): &(usize, char)| {
        letter.is_alphabetic() && !value[..*at].ends_with(|c: char| c == '\\' || c.is_alphanumeric())
    };
    let words: Vec<usize> = value.char_indices().filter(starts_word).map(|(at, _)| at).collect();
    let is_plain = |run: &str| run.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
    let run = words
        .iter()
        .take_while(|at| **at < REACH)
        .find(|at| value.get(**at..**at + Marker::LENGTH).is_some_and(is_plain));
    let (from, to) = run.map(|at| (*at, at + Marker::LENGTH)).or_else(|| words.first().map(|at| (*at, *at)))?;
    Some(format!("{}{marker}{}", &value[..from], &value[to..]))
}

/// A subagent or command that is a table, with its name, its marked description and no other content. A key that the
/// client does not know stays, empty, since the client may refuse the file for it.
pub fn table(front: &Front, format: Format, slot: &Slot, marker: Marker) -> String {
    let is = |portable: &str, key: &str| key == portable && slot.fields.contains_key(portable);
    let mut table = Map::new();
    for (key, value) in front.0.iter().map(|field| (&field.key, &field.value)) {
        let kept = match value {
            Value::String(_) if is("name", key) => value.clone(),
            Value::String(text) if is("description", key) => json!(stamp(text, marker).unwrap_or_else(|| text.clone())),
            Value::String(text) if slot.body_key.as_ref() == Some(key) && !text.is_empty() => json!("..."),
            Value::String(_) if slot.knows(key) => continue,
            Value::String(_) => json!(""),
            Value::Array(_) => json!([]),
            Value::Object(_) => json!({}),
            _ => value.clone(),
        };
        table.insert(key.clone(), kept);
    }
    terret_edit::render(format, &Value::Object(table))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_description_takes_the_marker() {
        let marker = crate::marker::Markers::default().marker();
        for (before, after) in [
            ("Use for tests", "Mtests"),
            ("\"\\nReviews: all the code\"", "\"\\nReviews: Mcode\""),
            (">-\r\n  Folded words", ">-\r\n  Mords"),
            ("`a`: b", "`Ma`: b"),
            ("日本語", "M日本語"),
        ] {
            let file = |value: &str| {
                format!("\u{feff}---\nname: long enough\ndescription: {value}\nother: long enough\n---\n")
            };
            assert_eq!(mark(&file(before), marker), Some(file(&after.replace('M', &marker.to_string()))));
        }
        assert_eq!(mark("---\nname: a\n---\ndescription: of the body\n", marker), None);
        assert_eq!(mark("---\ndescription:\nname: long enough\n---\n", marker), None);
    }
}
