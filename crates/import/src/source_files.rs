//! Changes to the source's structured files, which keep their comments and layout.

use std::collections::HashSet;

use serde_json::Value;
use terret_edit::{Document, Edit};
use terret_model::{Format, Place, RelPath, Result, SOURCE_DIR};
use terret_tree::Tree;

/// The path of a file in the project's layer.
pub(crate) fn source(name: &str) -> RelPath {
    RelPath::of(SOURCE_DIR).join(name)
}

pub(crate) fn key_of<const N: usize>(parts: [&str; N]) -> Vec<String> {
    parts.map(str::to_owned).to_vec()
}

/// Changes one of the source's TOML files.
pub(crate) fn edit<T>(tree: &mut Tree, path: &RelPath, change: impl FnOnce(&mut Document) -> Result<T>) -> Result<T> {
    let before = tree.read_text(path)?.unwrap_or_default();
    let mut document = Document::open(path, Format::Toml, &before)?;
    let outcome = change(&mut document)?;
    if document.text() != before {
        tree.stage_text(path, document.text())?;
    }
    Ok(outcome)
}

/// Adds each element to the list at its key, unless that holds it already.
pub(crate) fn add_elements(document: &mut Document, elements: &[(Vec<String>, Value)]) -> Result<()> {
    let keys: HashSet<&Vec<String>> = elements.iter().map(|(key, _)| key).collect();
    let mut known = HashSet::new();
    for key in keys {
        let list = terret_edit::get(document.value(), key).and_then(Value::as_array);
        known.extend(list.into_iter().flatten().map(|element| (key, element)));
    }
    let new = elements.iter().filter(|(key, value)| known.insert((key, value)));
    let edits: Vec<Edit> = new.map(|(key, value)| Edit::AddElement { key, value, place: Place::Last }).collect();
    document.apply(&edits)
}
