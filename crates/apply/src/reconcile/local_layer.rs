//! The file that keeps the personal layer out of git.

use terret_model::{LOCAL_DIR, RelPath, Result};
use terret_tree::Tree;

use super::options::LOCAL_GITIGNORE;

pub(super) const HIDE_ALL: &str = "# Personal: nothing in this folder is committed.\n*\n";

/// Stages the file that hides the personal layer, if that layer is there without it. Says whether it did.
pub fn hide_exposed_layer(tree: &mut Tree) -> Result<bool> {
    let path = RelPath::of(LOCAL_GITIGNORE);
    let is_exposed = tree.kind(&path)?.is_none() && !tree.unignored_files(&RelPath::of(LOCAL_DIR))?.is_empty();
    if is_exposed {
        tree.stage_text(&path, HIDE_ALL)?;
    }
    Ok(is_exposed)
}
