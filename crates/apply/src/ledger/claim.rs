//! Taking over what is already there, once its content is safe in the source.

use serde_json::Value;
use terret_model::{Format, ItemId, RelPath, Result};
use terret_tree::{Node, Tree};

use super::{Entry, LEDGER_FILE, LOCAL_LEDGER_FILE, Ledger, OwnedPart, Sharing};
use crate::fingerprint;

impl Ledger {
    /// Records the value at a key as terret's. The next sync keeps, replaces or prunes it where it stands.
    pub fn claim_key(&mut self, path: &RelPath, format: Format, key: &[String], value: &Value, item: Option<ItemId>) {
        self.claim(path, OwnedPart::Key(key.to_vec()), Some(format), fingerprint::of_value(value), item);
    }

    /// The same for one element of the list at `key`.
    pub fn claim_element(
        &mut self,
        path: &RelPath,
        format: Format,
        key: &[String],
        value: &Value,
        item: Option<ItemId>,
    ) {
        let hash = fingerprint::of_value(value);
        self.claim(path, OwnedPart::Element(key.to_vec(), hash.clone()), Some(format), hash, item);
    }

    /// The same for a whole file or link.
    pub fn claim_node(&mut self, path: &RelPath, node: &Node) {
        let thing = if matches!(node, Node::Link(_)) { OwnedPart::Link } else { OwnedPart::File };
        if let Some(hash) = fingerprint::of_node(node) {
            let item = self.at(path).iter().find_map(|entry| entry.item.clone());
            self.claim(path, thing, None, hash, item);
        }
    }

    /// The same for the marked block whose text is `inner`.
    pub fn claim_block(&mut self, path: &RelPath, style: terret_model::BlockStyle, inner: &str) {
        self.claim(path, OwnedPart::Block(style), None, fingerprint::of_block(inner), None);
    }

    fn claim(&mut self, path: &RelPath, thing: OwnedPart, format: Option<Format>, hash: String, item: Option<ItemId>) {
        let sharing = self
            .at(path)
            .iter()
            .find(|entry| !entry.thing.is_container())
            .map_or(Sharing::Committed, |entry| entry.sharing);
        self.insert(Entry { format, hashes: vec![hash], item, ..Entry::new(path, thing, sharing) });
    }

    /// Stages the ledgers as they now are, for the sync that follows in the same tree.
    pub fn stage(&self, tree: &mut Tree) -> Result<()> {
        for (file, committed) in [(LEDGER_FILE, true), (LOCAL_LEDGER_FILE, false)] {
            if let Some(text) = self.render(committed) {
                tree.stage_text(&RelPath::of(file), &text)?;
            }
        }
        Ok(())
    }
}

impl Entry {
    /// Whether this is the file, block or key that terret wrote.
    pub fn records(&self, content: &terret_model::Content) -> bool {
        use terret_model::Content;
        match content {
            Content::File(file) => self.is_intact_in(file),
            Content::Block { text, .. } => self.matches(&fingerprint::of_block(text)),
            Content::Key { value, .. } => self.matches(&fingerprint::of_value(value)),
            _ => false,
        }
    }

    /// Whether a file with this content holds the entry's file, block, key or element as terret wrote it.
    pub fn is_intact_in(&self, file: &terret_model::File) -> bool {
        let text = str::from_utf8(&file.bytes).unwrap_or_default();
        let hash = match (&self.thing, self.format) {
            (OwnedPart::File, _) => fingerprint::of_node(&Node::File(file.clone())),
            (OwnedPart::Block(style), _) => terret_edit::block::read(&self.path, *style, text)
                .ok()
                .flatten()
                .map(|inner| fingerprint::of_block(&inner)),
            (OwnedPart::Key(key), Some(format)) => {
                let value = terret_edit::parse(&self.path, format, text).unwrap_or_default();
                terret_edit::get(&value, key).map(fingerprint::of_value)
            }
            (OwnedPart::Element(key, hash), Some(format)) => {
                let value = terret_edit::parse(&self.path, format, text).unwrap_or_default();
                let list = terret_edit::get(&value, key).and_then(Value::as_array);
                list.into_iter().flatten().map(fingerprint::of_value).find(|found| found == hash)
            }
            _ => None,
        };
        hash.is_some_and(|hash| self.matches(&hash))
    }
}
