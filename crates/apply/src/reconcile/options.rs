//! How far a run may go, and the files that it never decides about.

use terret_model::RelPath;

use crate::{LEDGER_FILE, LOCAL_LEDGER_FILE};

pub(super) const LOCAL_GITIGNORE: &str = ".terret/local/.gitignore";

/// Whether the file is one of terret's own records, which no output and no ledger line decides about.
pub(super) fn is_bookkeeping(path: &RelPath) -> bool {
    [LEDGER_FILE, LOCAL_LEDGER_FILE, LOCAL_GITIGNORE].contains(&path.as_str())
}

/// A name that is never written, for asking whether a folder can be written in.
pub(super) const PROBE: &str = ".terret-probe";

#[derive(Default, Clone, Copy)]
pub struct Options<'a> {
    /// Overwrite and remove what would otherwise be a conflict.
    pub force: bool,
    /// Hide wholly owned files through a block in `.gitignore`, and record them in the local ledger.
    pub git_ignore: bool,
    /// Narrows the run: other paths are neither written nor pruned, and keep their ledger lines.
    pub only: Option<&'a dyn Fn(&RelPath) -> bool>,
}
