//! What a pack holds, in the source layout.

use std::collections::BTreeMap;

use terret_model::{Diagnostic, ItemId, RelPath};

use crate::files::{self, Files};
use crate::spec::Declared;

/// One item of a pack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub id: ItemId,
    /// By their paths in the source layout. A server is `mcp/NAME.json`.
    pub files: Files,
    /// Why it needs consent.
    pub risk: Option<String>,
    /// The file or folder that holds `files`.
    pub(crate) root: RelPath,
    /// The folder of plugin files that it refers to.
    pub(crate) bundle: Option<RelPath>,
    /// Where its author keeps it.
    pub(crate) from: RelPath,
}

impl Item {
    /// Whether two sets of trusted files differ in this item, or in the plugin files that it refers to.
    pub fn differs(&self, before: &Files, after: &Files) -> bool {
        let mut roots = std::iter::once(&self.root).chain(&self.bundle);
        roots.any(|root| !files::within(before, root).eq(files::within(after, root)))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Content {
    pub items: BTreeMap<ItemId, Item>,
    pub bundles: Files,
    pub needs: Vec<Declared>,
    pub notes: Vec<Diagnostic>,
    pub about: About,
}

/// What a base says of itself.
#[derive(Debug, Default)]
pub(crate) struct About {
    pub description: Option<String>,
    pub repos: Vec<String>,
}
