//! Hashes that ignore what a checkout or a client may change without changing the meaning.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;
use terret_model::{File, text};
use terret_tree::Node;

/// 128 bits of SHA-256, in hex.
const DIGITS: usize = 32;
const EXECUTABLE: &str = "+x";
const CALL: &str = "terret hook run ";
const NAMES: [&str; 3] = ["slug", "id", "name"];

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    text::sha256(bytes)[..DIGITS].to_owned()
}

/// Blank lines next to the markers do not count: Markdown formatters add them.
pub(crate) fn of_block(text: &str) -> String {
    of_bytes(terret_edit::block::normalise(text).trim_matches('\n').as_bytes())
}

/// A folder has no hash.
pub(crate) fn of_node(node: &Node) -> Option<String> {
    match node {
        Node::File(file) => Some(of_file(file)),
        Node::Link(target) => Some(of_bytes(target.as_bytes())),
        Node::Folder => None,
    }
}

/// Git converts the line endings of anything without a NUL, whatever its encoding.
fn of_file(file: &File) -> String {
    let bytes = &file.bytes;
    let hash = if bytes.contains(&b'\r') && !bytes.contains(&0) {
        let kept = bytes.iter().enumerate().filter(|(at, byte)| **byte != b'\r' || bytes.get(at + 1) != Some(&b'\n'));
        of_bytes(&kept.map(|(_, byte)| *byte).collect::<Vec<_>>())
    } else {
        of_bytes(bytes)
    };
    with_mode(hash, file.executable)
}

pub(crate) fn with_mode(hash: String, executable: bool) -> String {
    if executable { hash + EXECUTABLE } else { hash }
}

pub(crate) fn of_value(value: &Value) -> String {
    of_bytes(canonical(value).to_string().as_bytes())
}

pub(crate) fn of_path(path: &Path) -> String {
    of_bytes(path.as_os_str().as_encoded_bytes())[..16].to_owned()
}

/// What an element of a list is known by, whatever else changes in it: its call of terret, or its name. A string is
/// its own name. Any other element is known by its hash.
pub(crate) fn name_of(element: &Value) -> Option<&str> {
    let call =
        text::strings(element).into_iter().find_map(|text| text.split_once(CALL)?.1.split([';', '|', '&', '`']).next());
    element.as_str().or(call.map(str::trim)).or_else(|| NAMES.iter().find_map(|key| element.get(key)?.as_str()))
}

pub(crate) fn calls_runner(element: &Value) -> bool {
    text::strings(element).into_iter().any(|text| text.contains(CALL))
}

/// The elements of a file's lists by their names and hashes. Each list is hashed once.
#[derive(Default)]
pub(crate) struct Elements(HashMap<Vec<String>, HashMap<String, usize>>);

impl Elements {
    /// Of the last element with that name or hash in the list at `key`. `file` must not change between calls.
    pub fn index(&mut self, file: &Value, key: &[String], name: &str) -> Option<usize> {
        let list = terret_edit::get(file, key)?.as_array()?;
        let indexes = self.0.entry(key.to_vec()).or_insert_with(|| {
            let names = list.iter().zip(0..).filter_map(|(element, at)| Some((name_of(element)?.to_owned(), at)));
            names.chain(list.iter().map(of_value).zip(0..)).collect()
        });
        indexes.get(name).copied()
    }

    pub fn find<'v>(&mut self, file: &'v Value, key: &[String], name: &str) -> Option<&'v Value> {
        terret_edit::get(file, key)?.get(self.index(file, key, name)?)
    }
}

/// Whether two hashes stand for the same content. On Windows an executable bit that differs is no edit.
pub(crate) fn same(a: &str, b: &str) -> bool {
    if cfg!(unix) { a == b } else { a.trim_end_matches(EXECUTABLE) == b.trim_end_matches(EXECUTABLE) }
}

pub(crate) fn is_well_formed(hash: &str) -> bool {
    let digits = hash.strip_suffix(EXECUTABLE).unwrap_or(hash);
    digits.len() == DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// Keys sorted, LF in strings, and `1.0` as `1`: a client that rewrites its settings keeps none of these.
fn canonical(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            let mut pairs: Vec<_> = map.iter().collect();
            pairs.sort_by_key(|(key, _)| *key);
            pairs.into_iter().map(|(key, value)| (key.clone(), canonical(value))).collect()
        }
        Value::Array(list) => list.iter().map(canonical).collect(),
        Value::String(text) => with_lf(text).into(),
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float == (float as i64) as f64 => (float as i64).into(),
            _ => value.clone(),
        },
        Value::Null | Value::Bool(_) => value.clone(),
    }
}
