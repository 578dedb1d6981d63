//! How far a run may go, and the files that it never decides about.

use std::collections::BTreeMap;

use terret_model::{ItemId, RelPath};

use crate::history::History;
use crate::ledger::files::is_ledger;

pub(super) const LOCAL_GITIGNORE: &str = ".terret/local/.gitignore";

/// Whether the file is one of terret's own records, which no output and no ledger line decides about.
pub(super) fn is_bookkeeping(path: &RelPath) -> bool {
    is_ledger(path) || path.as_str() == LOCAL_GITIGNORE
}

#[derive(Default, Clone, Copy)]
pub struct Options<'a> {
    /// Overwrite and remove what would otherwise be a conflict.
    pub force: bool,
    /// Hide wholly owned files through a block in `.gitignore`, and record them in the local ledger.
    pub git_ignore: bool,
    /// Narrows the run: other paths are neither written nor pruned, and keep their ledger lines.
    pub only: Option<&'a dyn Fn(&RelPath) -> bool>,
    /// Also pass on a change of the source that is only one of layout, to copies that no formatter has changed.
    pub exact: bool,
    /// Without it, only what has a hash in the ledger can be replaced.
    pub history: Option<&'a History>,
    /// The items whose copies keep their hashes in the committed ledger, since their source is not in git.
    pub from_packs: Option<&'a dyn Fn(&ItemId) -> bool>,
    /// The homes to record. Without it, those that are recorded stay.
    pub homes: Option<&'a BTreeMap<ItemId, RelPath>>,
}
