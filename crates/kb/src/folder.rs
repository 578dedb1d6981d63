//! Questions about the base in a folder that need no index.

use std::path::Path;

use terret_model::{Diagnostic, RelPath, Result};

use crate::git::{Repo, Waiting};
use crate::layout::{Layout, SETTINGS};
use crate::secrets::decrypt;
use crate::{check, settings};

/// The findings of every file of the base in `folder`, the gravest first.
pub fn lint(folder: &Path) -> Result<Vec<Diagnostic>> {
    check::lint(&Layout::open(folder)?, &RelPath::root())
}

/// The environment variables that a concept names, with their decrypted values.
pub fn secrets(folder: &Path, id: &str) -> Result<Vec<(String, String)>> {
    decrypt(&Layout::open(folder)?, id)
}

/// The root of the base that `folder` is in, within its repository.
pub fn root_of(folder: &Path) -> Option<&Path> {
    let is_marked = |at: &&Path| {
        let declares =
            |layout: Layout| !layout.bundle().is_root() || settings::About::load(&layout).okf_version.is_some();
        at.join(SETTINGS).is_file() || Layout::open(at).is_ok_and(declares)
    };
    let depth =
        folder.ancestors().position(|at| at.join(terret_tree::git::FOLDER).exists()).map_or(usize::MAX, |top| top + 1);
    folder.ancestors().take(depth).find(is_marked)
}

/// The name that a base has if it is given none: its folder's.
pub fn name_of(folder: &Path) -> String {
    Layout::open(folder).map_or("kb".into(), |layout| layout.name())
}

/// The git remotes of the repositories that the base in `folder` says it is for.
pub fn declared_repos(folder: &Path) -> Result<Vec<String>> {
    Ok(settings::Settings::load(&Layout::open(folder)?)?.repos)
}

/// The writes in the checkout `folder` that wait for a push or for review.
pub fn waiting_writes(folder: &Path) -> Option<Waiting> {
    Repo::find(folder).ok()?.waiting()
}
