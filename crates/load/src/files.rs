//! The tree that is asked about.

use terret_model::{File, RelPath, Result};
use terret_tree::{Entry, Tree};

/// Files to load from: on disk, staged, or at a revision. Each method means what the [`Tree`]'s of that name does.
pub trait Files {
    fn is_home(&self) -> bool;
    fn resolve(&self, path: &RelPath) -> Result<Option<RelPath>>;
    fn kind(&self, path: &RelPath) -> Result<Option<Entry>>;
    fn read(&self, path: &RelPath) -> Result<Option<File>>;
    fn list(&self, folder: &RelPath) -> Result<Vec<(String, Entry)>>;
    fn walk(&self, folder: &RelPath) -> Result<Vec<(RelPath, Entry)>>;
    fn find_named(&self, names: &[&str]) -> Vec<RelPath>;

    fn has_file(&self, path: &RelPath) -> bool {
        self.kind(path) == Ok(Some(Entry::File))
    }
}

impl Files for Tree {
    fn is_home(&self) -> bool {
        Tree::is_home(self)
    }

    fn resolve(&self, path: &RelPath) -> Result<Option<RelPath>> {
        Tree::resolve(self, path)
    }

    fn kind(&self, path: &RelPath) -> Result<Option<Entry>> {
        Tree::kind(self, path)
    }

    fn read(&self, path: &RelPath) -> Result<Option<File>> {
        Tree::read(self, path)
    }

    fn list(&self, folder: &RelPath) -> Result<Vec<(String, Entry)>> {
        Tree::list(self, folder)
    }

    fn walk(&self, folder: &RelPath) -> Result<Vec<(RelPath, Entry)>> {
        Tree::walk(self, folder)
    }

    fn find_named(&self, names: &[&str]) -> Vec<RelPath> {
        Tree::find_named(self, names)
    }
}
