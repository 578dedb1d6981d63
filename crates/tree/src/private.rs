//! Files that not everyone may read, whose copies must be no more open than they are.

use std::collections::BTreeMap;

use terret_model::RelPath;

use crate::Tree;
use crate::tree::MACHINE;

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

impl Tree {
    /// The permission bits of those who cannot read this file, or enter one of its folders below the root.
    pub fn closed_to(&self, path: &RelPath) -> u32 {
        let real = self.resolve(path).ok().flatten().unwrap_or_else(|| path.clone());
        let staged = self.closed.get(&real).copied().unwrap_or_default();
        staged | self.lacking(&real, 0o044) | self.folders_closed_to(&real)
    }

    /// Has the commit take these permission bits from the file at `path`.
    pub fn close(&mut self, path: &RelPath, bits: u32) {
        if bits != 0
            && let Ok(Some(real)) = self.resolve(path)
        {
            *self.closed.entry(real).or_default() |= bits;
        }
    }

    /// All that [`Tree::close`] was given, by real path.
    pub fn closed(&self) -> &BTreeMap<RelPath, u32> {
        &self.closed
    }

    fn folders_closed_to(&self, path: &RelPath) -> u32 {
        // Above a drive is that drive.
        let is_above = |it: &RelPath| !it.is_root() && it.as_str() != MACHINE && it != path;
        let Some(folder) = self.above(path).filter(is_above) else { return 0 };
        self.lacking(&folder, 0o011) | self.folders_closed_to(&folder)
    }

    /// The bits of those who do not have `right` there.
    fn lacking(&self, path: &RelPath, right: u32) -> u32 {
        let read = || self.system.mode(&self.absolute(path));
        let Some(mode) = *self.permissions.borrow_mut().entry(path.clone()).or_insert_with(read) else { return 0 };
        [GROUP, OTHERS].into_iter().filter(|whose| mode & right & whose == 0).sum()
    }
}
