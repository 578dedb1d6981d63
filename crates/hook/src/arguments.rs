//! The paths, commands and addresses in a tool's arguments, at any depth, told by the names of their keys.

use serde_json::Value;

use crate::shell::{is_among, quote};

const PATH_KEYS: &str = "path paths file files filename filenames filepath filepaths dir directory folder uri source \
                         src destination dest target";
const DESTINATION_KEYS: &str = "destination dest target output to";
const COMMAND_KEYS: &str = "command commands cmd cmdline script";
/// What stands under these is data, even if it looks like arguments.
const CONTENT_KEYS: &str = "content contents text string str code body data patch diff message prompt description";

#[derive(Debug, Default)]
pub struct Found {
    pub paths: Vec<String>,
    /// Those of `paths` that something is put into.
    pub destinations: Vec<String>,
    pub commands: Vec<String>,
    pub urls: Vec<String>,
    pub has_content: bool,
}

impl Found {
    pub fn of(input: &Value) -> Self {
        let mut found = Self::default();
        found.add(&[], input, 0);
        found
    }

    /// `key` holds the words of the nearest key. `decoded` counts the strings that `value` lay in.
    fn add(&mut self, key: &[String], value: &Value, decoded: usize) {
        let ends_in = |names: &str| key.last().is_some_and(|word| is_among(word, names));
        match value {
            _ if ends_in(CONTENT_KEYS) => self.has_content = true,
            Value::Object(map) => {
                if let (Some(Value::String(program)), Some(Value::Array(rest))) = (map.get("command"), map.get("args"))
                {
                    let rest = rest.iter().filter_map(Value::as_str).map(quote);
                    self.commands.push([program.clone()].into_iter().chain(rest).collect::<Vec<_>>().join(" "));
                }
                map.iter().for_each(|(key, value)| self.add(&words(key), value, decoded));
            }
            Value::Array(list) => {
                // A list may be several commands, or the words of one.
                if key.last().is_some_and(|word| is_among(word, "command cmd argv")) {
                    self.commands.push(list.iter().filter_map(Value::as_str).map(quote).collect::<Vec<_>>().join(" "));
                }
                list.iter().for_each(|value| self.add(key, value, decoded));
            }
            Value::String(text) => match decode(text).filter(|_| decoded < 4) {
                Some(inner) => self.add(key, &inner, decoded + 1),
                None if ends_in(COMMAND_KEYS) => self.commands.push(text.clone()),
                None if text.contains("://") && !text.starts_with("file://") => self.urls.push(text.clone()),
                None if (ends_in(PATH_KEYS) || text.starts_with("file://")) && !text.is_empty() => {
                    let path = text.strip_prefix("file://").map_or(text.clone(), |path| path.replace("%20", " "));
                    self.destinations.extend(key.iter().any(|it| is_among(it, DESTINATION_KEYS)).then(|| path.clone()));
                    self.paths.push(path);
                }
                None => {}
            },
            _ => {}
        }
    }
}

/// The list or object in a string. Some clients send each argument that is not text so.
pub fn decode(text: &str) -> Option<Value> {
    text.trim_start().starts_with(['[', '{']).then(|| serde_json::from_str(text).ok())?
}

/// The words of a name such as `targetFile` or `read_file`, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
