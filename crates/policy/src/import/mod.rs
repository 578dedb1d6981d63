//! Takes clients' own hooks, settings, ignore files, review guidance and environments into the source.
//!
//! What is taken from a structured file is claimed in the ledger, so the sync that follows keeps or replaces it in place.

mod ejected;
mod environment;
mod hooks;
mod settings;
mod texts;

use serde_json::Value;
use terret_apply::Ledger;
use terret_clients::{Client, Target};
use terret_edit::Document;
use terret_model::{Diagnostic, Format, ItemId, RelPath, Result, SOURCE_DIR};
use terret_plan::Ground;
use terret_tree::Tree;

pub use ejected::reclaim;
pub(crate) use environment::unfill;

#[derive(Debug, Clone, Default)]
pub struct Imported {
    pub items: Vec<Taken>,
    /// What stays where it is, as a file and the reason.
    pub left: Vec<(RelPath, String)>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone)]
pub struct Taken {
    pub id: ItemId,
    pub source: RelPath,
    pub from: RelPath,
}

/// Stages the import of these surfaces' ignore files. It comes first, so that rules which repeat them are known.
pub fn import_ignore_files(tree: &mut Tree, ledger: &mut Ledger, targets: &[Target]) -> Result<Imported> {
    let mut importer = Importer { tree, ledger, report: Imported::default() };
    targets.chunk_by(|a, b| a.client.id == b.client.id).try_for_each(|same| importer.ignore(&same[0].client))?;
    Ok(importer.report)
}

/// Stages the rest of the import from these surfaces, which the sync that follows must serve. The caller stages the ledger.
pub fn import(tree: &mut Tree, ledger: &mut Ledger, targets: &[Target]) -> Result<Imported> {
    let mut importer = Importer { tree, ledger, report: Imported::default() };
    let mut firsts: Vec<&Target> = targets.iter().collect();
    firsts.dedup_by(|a, b| a.client.id == b.client.id);
    // Portable hooks come first, so that other clients' copies of them are known for copies.
    firsts.sort_by_key(|target| !target.client.hooks.as_ref().is_some_and(|hooks| hooks.portable));
    for target in firsts {
        let client = &target.client;
        importer.hooks(client)?;
        importer.permissions(client)?;
        importer.defaults(client)?;
        importer.reviews(client)?;
    }
    importer.environment(targets)?;
    Ok(importer.report)
}

/// Stages the `hooks` and `permissions` of a value in the form of `portable`'s settings, such as another tool's source.
pub fn import_portable(tree: &mut Tree, portable: &Client, from: &RelPath, settings: &Value) -> Result<Imported> {
    let mut importer = Importer { tree, ledger: &mut Ledger::default(), report: Imported::default() };
    let file = Native { path: from.clone(), format: Format::Json, value: settings.clone() };
    importer.hooks_in(portable, &file)?;
    importer.lists(portable, &file, true)?;
    Ok(importer.report)
}

struct Importer<'a> {
    tree: &'a mut Tree,
    ledger: &'a mut Ledger,
    report: Imported,
}

/// A client's structured file.
struct Native {
    path: RelPath,
    format: Format,
    value: Value,
}

impl Importer<'_> {
    /// The file of that name in the client's data.
    fn named(&mut self, client: &Client, name: Option<&String>) -> Result<Option<Native>> {
        let Some(file) = name.and_then(|name| client.files.get(name)).filter(|file| !file.local) else {
            return Ok(None);
        };
        let path = Ground::new(self.tree, self.ledger).config_path(file)?;
        self.native(&path, file.format)
    }

    /// A file that is not in every checkout, or that cannot be read, is left alone.
    fn native(&mut self, path: &RelPath, format: Format) -> Result<Option<Native>> {
        let read = || {
            let text =
                if Ground::new(self.tree, self.ledger).has(path, false)? { self.tree.read_text(path)? } else { None };
            text.map(|text| terret_edit::parse(path, format, &text)).transpose()
        };
        match read() {
            Ok(value) => Ok(value.map(|value| Native { path: path.clone(), format, value })),
            Err(failure) => {
                self.leave(path, format!("it cannot be read: {failure}"));
                Ok(None)
            }
        }
    }

    fn leave(&mut self, path: &RelPath, reason: impl Into<String>) {
        let left = (path.clone(), reason.into());
        if !self.report.left.contains(&left) {
            self.report.left.push(left);
        }
    }

    fn took(&mut self, id: ItemId, source: RelPath, from: &RelPath) {
        self.report.items.push(Taken { id, source, from: from.clone() });
    }
}

pub(crate) fn source(name: &str) -> RelPath {
    RelPath::of(SOURCE_DIR).join(name)
}

pub(crate) fn key_of<const N: usize>(parts: [&str; N]) -> Vec<String> {
    parts.map(str::to_owned).to_vec()
}

/// Changes one of the source's TOML files, keeping its comments and layout.
pub(crate) fn edit<T>(tree: &mut Tree, path: &RelPath, change: impl FnOnce(&mut Document) -> Result<T>) -> Result<T> {
    let before = tree.read_text(path)?.unwrap_or_default();
    let mut document = Document::open(path, Format::Toml, &before)?;
    let outcome = change(&mut document)?;
    if document.text() != before {
        tree.stage_text(path, document.text())?;
    }
    Ok(outcome)
}

/// Adds an element to a list that does not hold it yet.
pub(crate) fn add_once(document: &mut Document, key: &[String], value: &Value) -> Result<()> {
    match terret_edit::get(document.value(), key).and_then(Value::as_array) {
        Some(list) if list.contains(value) => Ok(()),
        _ => document.add_element(key, value, terret_model::Place::Last),
    }
}
