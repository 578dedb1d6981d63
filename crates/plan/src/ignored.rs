//! Whether git would ignore a file. Such a file is not in every checkout, so tracked output cannot depend on it.

use std::cell::RefCell;
use std::collections::HashMap;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use terret_model::RelPath;
use terret_tree::Tree;

/// The rules of each folder, read when first needed.
#[derive(Default)]
pub struct Ignored(RefCell<HashMap<RelPath, Gitignore>>);

impl Ignored {
    pub fn holds(&self, tree: &Tree, path: &RelPath) -> bool {
        let mut rules = self.0.borrow_mut();
        for folder in path.ancestors().filter(|_| !tree.is_home()) {
            let below = path.below(&folder).unwrap_or_default();
            match rules
                .entry(folder)
                .or_insert_with_key(|folder| read(tree, folder))
                .matched_path_or_any_parents(below, false)
            {
                Match::None => {}
                verdict => return verdict.is_ignore(),
            }
        }
        false
    }
}

/// An unreadable file or line ignores nothing, as in git.
fn read(tree: &Tree, folder: &RelPath) -> Gitignore {
    let mut builder = GitignoreBuilder::new("");
    let exclude = folder.is_root().then(|| RelPath::of(".git/info/exclude"));
    for file in exclude.into_iter().chain([folder.join(".gitignore")]) {
        for line in tree.read_text(&file).ok().flatten().unwrap_or_default().lines() {
            builder.add_line(None, line).ok();
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
