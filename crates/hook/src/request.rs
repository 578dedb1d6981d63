//! What the runner is asked, and what it is told of the machine.

use std::path::{Path, PathBuf};

use terret_model::RelPath;

/// The arguments of `terret hook run`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Request {
    pub event: String,
    /// One hook; absent for all that have no entry of their own, and the guards.
    pub name: Option<String>,
    /// A client's or a surface's id.
    pub client: String,
    pub user: bool,
    /// Only the personal layer.
    pub local: bool,
    /// The folder of a plugin whose hooks run instead. In an entry it is the client's variable for that folder.
    pub plugin: Option<String>,
    /// The project's folder in its repository, if the repository is a project too.
    pub package: Option<String>,
}

pub struct Surroundings<'a> {
    pub cwd: PathBuf,
    pub home: Option<PathBuf>,
    /// The user's source.
    pub user_source: Option<PathBuf>,
    /// Where guards remember things for the length of a conversation.
    pub state: Option<PathBuf>,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub ledger: &'a dyn Ledger,
}

/// What terret has generated in a project, for the guard against tampering.
pub trait Ledger {
    /// The first of `files` that terret generated whole.
    fn generated(&self, root: &Path, files: &[RelPath]) -> Option<RelPath>;
    /// The files in which something generated now differs from its record, or why that cannot be told.
    fn changed(&self, root: &Path) -> Result<Vec<RelPath>, String>;
}
