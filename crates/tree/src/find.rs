//! The one walk over the whole project, for files that may lie in any folder.

use std::collections::BTreeSet;
use std::sync::Mutex;

use ignore::{WalkBuilder, WalkState};
use terret_model::{RelPath, SOURCE_DIR};

use crate::Tree;

/// Folders of installed dependencies, which are skipped even where no ignore file names them.
const DEPENDENCY_FOLDERS: [&str; 2] = ["node_modules", ".venv"];

impl Tree {
    /// Every file, folder or link whose name is in `names`, sorted.
    ///
    /// It skips what the project's `.gitignore` files exclude, `.terret/`, other repositories and packages with a
    /// source of their own. Machine-specific ignore rules do not count, so every checkout gives the same answer.
    /// The home folder is never searched.
    pub fn find_named(&self, names: &[&str]) -> Vec<RelPath> {
        if self.is_home() {
            return Vec::new();
        }
        let (root, hits) = (&self.root, Mutex::new((BTreeSet::new(), Vec::new())));
        let mut walk = WalkBuilder::new(root);
        walk.standard_filters(false).git_ignore(true).require_git(false);
        walk.build_parallel().run(|| {
            Box::new(|entry| {
                let Some(entry) = entry.ok().filter(|entry| entry.depth() > 0) else { return WalkState::Continue };
                let name = entry.file_name().to_str().unwrap_or_default();
                let boundary = name == ".git" || name == SOURCE_DIR;
                if boundary || names.contains(&name) {
                    let inside = entry.path().strip_prefix(root).ok().and_then(|path| path.to_str());
                    if let (Some(inside), Ok(mut hits)) = (inside, hits.lock()) {
                        let path = RelPath::of(&inside.replace(std::path::MAIN_SEPARATOR, "/"));
                        if !boundary {
                            hits.0.insert(path);
                        } else if entry.depth() > 1 {
                            hits.1.push(path.folder());
                        }
                    }
                }
                if boundary || DEPENDENCY_FOLDERS.contains(&name) { WalkState::Skip } else { WalkState::Continue }
            })
        });
        let (mut found, foreign) = hits.into_inner().unwrap_or_default();
        for (path, node) in self.staged.iter().filter(|(path, _)| names.contains(&path.name())) {
            if node.is_some() && !path.is_within(SOURCE_DIR) {
                found.insert(path.clone());
            } else {
                found.remove(path);
            }
        }
        found.into_iter().filter(|path| !foreign.iter().any(|folder| path.is_within(folder))).collect()
    }
}
