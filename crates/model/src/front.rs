//! The keys of a frontmatter, in order and with their spelling.

use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub key: String,
    pub value: Value,
    /// The lines as the user wrote them, comments above included, where they are valid YAML for `value`.
    pub spelling: Option<String>,
    /// Its line in the file it was read from; 0 if it was not read from one.
    pub line: usize,
}

impl Field {
    pub fn new(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { key: key.into(), value: value.into(), spelling: None, line: 0 }
    }

    /// The same value under another key.
    pub fn renamed(&self, key: &str) -> Self {
        if key == self.key { self.clone() } else { Self::new(key, self.value.clone()) }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Front(pub Vec<Field>);

impl Front {
    pub fn field(&self, key: &str) -> Option<&Field> {
        self.0.iter().find(|field| field.key == key)
    }

    /// The value of a key, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.field(key).map(|field| &field.value).filter(|value| !value.is_null())
    }

    /// The text of a key, unless it is absent or blank.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str().filter(|text| !text.trim().is_empty())
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key) == Some(&Value::Bool(true))
    }

    /// A list, or a string split at its top-level commas.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        match self.get(key)? {
            Value::Array(items) => Some(items.iter().filter_map(Value::as_str).flat_map(split_list).collect()),
            Value::String(text) => Some(split_list(text)),
            _ => None,
        }
    }

    /// Replaces the field of that key in place, or adds it at the end.
    pub fn put(&mut self, field: Field) {
        match self.0.iter_mut().find(|old| old.key == field.key) {
            Some(old) => *old = field,
            None => self.0.push(field),
        }
    }

    /// Sets a value, keeping the spelling of a field that already has it.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.get(key) != Some(&value) {
            self.put(Field::new(key, value));
        }
    }

    pub fn take(&mut self, key: &str) -> Option<Field> {
        let at = self.0.iter().position(|field| field.key == key)?;
        Some(self.0.remove(at))
    }

    /// Whether `keys` is not empty and every one of them has its value here.
    pub fn holds(&self, keys: &serde_json::Map<String, Value>) -> bool {
        !keys.is_empty() && keys.iter().all(|(key, value)| self.get(key) == Some(value))
    }
}

/// Splits at commas outside `{}`, `()` and `[]`, and drops the quotes around a part.
pub fn split_list(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let parts = text.split(|c| {
        match c {
            '{' | '(' | '[' => depth += 1,
            '}' | ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == '\n' || (c == ',' && depth == 0)
    });
    let unquote = |part: &str| {
        let inner = ['"', '\''].into_iter().find_map(|quote| part.strip_prefix(quote)?.strip_suffix(quote));
        inner.unwrap_or(part).to_owned()
    };
    parts.map(|part| unquote(part.trim())).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_split_at_top_level_commas_only() {
        assert_eq!(split_list("*.tsx, **/*.{css,less} ,'a b'"), ["*.tsx", "**/*.{css,less}", "a b"]);
        assert_eq!(split_list("Read, Bash(git add, git rm)"), ["Read", "Bash(git add, git rm)"]);
    }
}
