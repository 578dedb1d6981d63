//! Git's view of a project: where its repository is, and which files are tracked or ignored.

mod command;
mod config;
mod history;
mod index;
mod objects;
mod owners;
mod repository;
mod revision;
mod rules;
mod view;

pub use command::{cannot_start, command};
pub use history::{Deletions, Rename};
pub use objects::{Commit, INDEX, Objects};
pub use owners::CodeOwners;
pub use repository::{FOLDER, Repository, is_own_path, is_top, worktree};
pub(crate) use revision::Revision;
pub(crate) use rules::{IGNORE_FILE, Rules};
pub use rules::{IgnoredBy, pattern};
pub(crate) use view::View;

// They need symbolic links, and names that Windows forbids.
#[cfg(all(test, unix))]
mod tests;
