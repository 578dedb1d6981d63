//! Which owned things no longer hold what terret wrote.

use terret_model::{RelPath, Result, text};
use terret_tree::{Node, Tree};

use super::{Entry, Ledger, OwnedPart};
use crate::fingerprint;

impl Ledger {
    /// The files, links, blocks and keys that are there with other content than was recorded. What is missing is
    /// not edited; nor is an element ever, since a changed one is another element.
    pub fn edited(&self, tree: &Tree) -> Result<Vec<&Entry>> {
        let mut edited = Vec::new();
        for path in self.paths.keys() {
            edited.extend(self.edited_at(tree, path)?);
        }
        Ok(edited)
    }

    /// Like [`Ledger::edited`], for one path.
    pub fn edited_at(&self, tree: &Tree, path: &RelPath) -> Result<Vec<&Entry>> {
        let (mut edited, mut parsed) = (Vec::new(), None);
        let Some(node) = tree.node(path)? else { return Ok(edited) };
        for entry in self.at(path) {
            let hash = match (&entry.thing, entry.format, &node) {
                (OwnedPart::File | OwnedPart::Link, ..) => {
                    edited.extend((!self.is_intact(path, &node)).then_some(entry));
                    None
                }
                (OwnedPart::Block(style), _, Node::File(file)) => {
                    let inner = terret_edit::block::read(path, *style, text::utf8(path, &file.bytes)?)?;
                    inner.map(|inner| fingerprint::of_block(&inner))
                }
                (OwnedPart::Key(key), Some(format), Node::File(file)) => {
                    let value = match &parsed {
                        Some(value) => value,
                        None => parsed.insert(terret_edit::parse(path, format, text::utf8(path, &file.bytes)?)?),
                    };
                    terret_edit::get(value, key).map(fingerprint::of_value)
                }
                _ => None,
            };
            edited.extend(hash.filter(|hash| !entry.matches(hash)).map(|_| entry));
        }
        Ok(edited)
    }

    /// The files, links, blocks, keys and elements that are no longer there.
    pub fn missing(&self, tree: &Tree) -> Result<Vec<&Entry>> {
        let mut missing = Vec::new();
        for (path, entries) in &self.paths {
            let text = || Ok::<_, terret_model::Failure>(tree.read_text(path)?.unwrap_or_default());
            let format = entries.iter().find_map(|entry| entry.format);
            let value =
                format.map(|format| terret_edit::parse(path, format, &text()?)).transpose()?.unwrap_or_default();
            let mut elements = fingerprint::Elements::default();
            for entry in entries {
                let is_there = match &entry.thing {
                    OwnedPart::File | OwnedPart::Link => tree.entry(path)?.is_some(),
                    OwnedPart::Block(style) => terret_edit::block::read(path, *style, &text()?)?.is_some(),
                    OwnedPart::Key(key) => terret_edit::get(&value, key).is_some(),
                    OwnedPart::Element(key, hash) => elements.find(&value, key, hash).is_some(),
                    _ => true,
                };
                missing.extend((!is_there).then_some(entry));
            }
        }
        Ok(missing)
    }

    /// Whether `node` is the whole file or link that terret wrote at `path`.
    pub(crate) fn is_intact(&self, path: &RelPath, node: &Node) -> bool {
        let Some(hash) = fingerprint::of_node(node) else { return false };
        // Where git has no links, it checks one out as a file that holds the target. That has the link's hash.
        let fits = |thing: &OwnedPart| {
            *thing == OwnedPart::Link || (*thing == OwnedPart::File && matches!(node, Node::File(_)))
        };
        self.at(path).iter().any(|entry| fits(&entry.thing) && entry.matches(&hash))
    }
}
