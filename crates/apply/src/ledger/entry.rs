//! One line of a ledger.

use terret_model::{BlockStyle, Format, ItemId, RelPath};

use crate::fingerprint;

/// What terret can own at a path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum OwnedPart {
    /// A folder that terret made.
    Folder,
    File,
    Link,
    /// A shared file that terret made to hold its block or keys.
    Created,
    Block(BlockStyle),
    /// A table or list that terret made to hold its keys or elements.
    Parent(Vec<String>),
    Key(Vec<String>),
    /// The list's key path and the hash of the element.
    Element(Vec<String>, String),
}

impl OwnedPart {
    pub fn key(&self) -> Option<&[String]> {
        match self {
            Self::Parent(key) | Self::Key(key) | Self::Element(key, _) => Some(key),
            _ => None,
        }
    }

    /// Whether it only holds other things, and goes when the last of them has gone.
    pub fn is_container(&self) -> bool {
        matches!(self, Self::Folder | Self::Created | Self::Parent(_))
    }

    pub(crate) fn is_whole(&self) -> bool {
        matches!(self, Self::File | Self::Link)
    }

    /// Whether it belongs to a file that terret shares with its user.
    pub(crate) fn is_part(&self) -> bool {
        !self.is_whole() && *self != Self::Folder
    }
}

/// Who sees a thing, which decides the ledger that holds its line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    Committed,
    /// Every checkout generates its own, hidden by `.gitignore`.
    Ignored,
    /// This checkout's alone, hidden by git's `info/exclude`.
    Personal,
}

/// One line of a ledger.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub path: RelPath,
    pub thing: OwnedPart,
    /// The file's syntax, for a thing with a key.
    pub format: Option<Format>,
    /// None for a container, else one; several after a merge, when each counts.
    pub hashes: Vec<String>,
    pub item: Option<ItemId>,
    pub sharing: Sharing,
}

impl Entry {
    pub(crate) fn new(path: &RelPath, thing: OwnedPart, sharing: Sharing) -> Self {
        Self { path: path.clone(), thing, format: None, hashes: Vec::new(), item: None, sharing }
    }

    pub(crate) fn matches(&self, hash: &str) -> bool {
        self.hashes.iter().any(|recorded| fingerprint::same(recorded, hash))
    }
}
