//! What can lie at a path.

use std::fs::FileType;

use terret_model::File;

/// What lies at a path, without following a link there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Node {
    File(File),
    Link(String),
    Folder,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    File,
    Link,
    Folder,
    /// A socket, device or pipe, which is never opened.
    Special,
}

impl Node {
    pub fn entry(&self) -> Entry {
        match self {
            Self::File(_) => Entry::File,
            Self::Link(_) => Entry::Link,
            Self::Folder => Entry::Folder,
        }
    }
}

impl From<FileType> for Entry {
    fn from(kind: FileType) -> Self {
        if kind.is_file() {
            Self::File
        } else if kind.is_dir() {
            Self::Folder
        } else if kind.is_symlink() {
            Self::Link
        } else {
            Self::Special
        }
    }
}
