//! Small operations on JSON values: placeholders, dotted paths and merging.

use serde_json::{Map, Value};

/// The template with each `{name}` replaced. A string that is only a placeholder takes the value's type, and is
/// left out if that is null. Inserted text is never searched again.
pub fn fill(template: &Value, values: &[(&str, Value)]) -> Value {
    match template {
        Value::String(text) => {
            let whole = placeholder(text).and_then(|name| values.iter().find(|(known, _)| *known == name));
            whole.map_or_else(|| Value::String(fill_text(text, values)), |(_, value)| value.clone())
        }
        Value::Array(items) => items.iter().map(|item| fill(item, values)).filter(|item| !item.is_null()).collect(),
        Value::Object(keys) => {
            let filled = keys.iter().map(|(key, value)| (key.clone(), fill(value, values)));
            Value::Object(filled.filter(|(_, value)| !value.is_null()).collect())
        }
        other => other.clone(),
    }
}

fn fill_text(text: &str, values: &[(&str, Value)]) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(name, rest)| {
            Some((values.iter().find(|(known, _)| *known == name)?.1.as_str().unwrap_or_default(), rest))
        });
        let (first, rest) = known.unwrap_or(("{", piece));
        filled.push_str(first);
        filled.push_str(rest);
    }
    filled
}

/// `name`, if the text is `{name}`.
pub fn placeholder(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.strip_suffix('}')
}

/// The value at a dotted path, unless it is null.
pub fn get<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let found = path.split('.').try_fold(value, |at, key| match at {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        other => other.get(key),
    });
    found.filter(|found| !found.is_null())
}

/// Sets the value at a dotted path, making the objects and one-element lists on the way.
pub fn set(target: &mut Value, path: &str, value: Value) {
    let nested = path.rsplit('.').fold(value, |inner, key| match key {
        "0" => Value::Array(vec![inner]),
        key => Value::Object(Map::from_iter([(key.to_owned(), inner)])),
    });
    merge(target, nested);
}

/// Objects are merged key by key; anything else is replaced.
pub fn merge(target: &mut Value, more: Value) {
    match (target, more) {
        (Value::Object(keys), Value::Object(more)) => {
            for (key, value) in more {
                merge(keys.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, more) => *target = more,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn inserted_text_is_not_a_template() {
        let values = [("a", json!("{b}")), ("b", json!(1)), ("c", Value::Null)];
        let filled = fill(&json!({"x": "<{a}{z}>", "y": "{b}", "z": "{c}"}), &values);
        assert_eq!(filled, json!({"x": "<{b}{z}>", "y": 1}));
    }
}
