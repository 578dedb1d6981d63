//! The repositories and projects below a folder.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ignore::{WalkBuilder, WalkState};
use terret_model::{CONFIG_FILE, LOCAL_DIR, RelPath};

use crate::{System, Tree, git};

/// Every folder at or below `start` that is a repository or has a source, sorted. Without `nested`, only the
/// outermost. Hidden folders, installed dependencies and what a repository ignores are skipped.
pub fn find_roots(system: &System, start: &Path, nested: bool) -> Vec<PathBuf> {
    system.stop_recording("folders are searched for repositories");
    let found = Mutex::new(Vec::new());
    let mut walk = WalkBuilder::new(start);
    walk.standard_filters(false).hidden(true).git_ignore(true);
    walk.build_parallel().run(|| {
        Box::new(|entry| {
            let Some(folder) = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())) else {
                return WalkState::Continue;
            };
            let has = |name: &str| folder.path().join(name).exists();
            let is_root = has(git::FOLDER) || has(CONFIG_FILE) || (nested && has(LOCAL_DIR));
            if is_root && let Ok(mut found) = found.lock() {
                found.push(folder.path().to_owned());
            }
            if (is_root && !nested) || folder.file_name() == "node_modules" {
                WalkState::Skip
            } else {
                WalkState::Continue
            }
        })
    });
    let mut found = found.into_inner().unwrap_or_default();
    found.sort();
    found
}

impl Tree {
    /// This project's folder in its repository; the root if it is in none.
    pub fn in_repository(&self) -> RelPath {
        self.repository().map(|repository| repository.prefix.clone()).unwrap_or_default()
    }

    /// This project's folder in its repository, if that repository has a source of its own.
    pub fn package(&self) -> Option<RelPath> {
        let repository = self.repository().filter(|it| !it.prefix.is_root())?;
        let has_source = self.system.entry(&repository.top.join(CONFIG_FILE), &CONFIG_FILE).ok()?.is_some();
        has_source.then(|| repository.prefix.clone())
    }
}
