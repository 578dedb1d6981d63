//! Knowledge bases: Open Knowledge Format bundles in git, searched, checked, written and served over MCP.

mod artifacts;
mod base;
mod check;
mod conflict;
mod findings;
mod git;
mod graph;
mod hub;
mod index;
mod init;
mod layout;
mod links;
mod list;
pub mod listing;
mod markdown;
mod page;
mod read;
mod remote;
mod secrets;
pub mod server;
mod settings;
mod tools;
mod write;
mod yaml;

use std::path::Path;

pub use base::{Base, Writer};
pub use findings::reminder;
pub use git::{clone, is_checkout_of, origin};
pub use graph::Picture;
pub use hub::{Answer, Hub, Mount};
pub use init::init;
use layout::Layout;
pub use remote::{Remote, Token};
use terret_model::{Diagnostic, RelPath, Result};

/// The findings of every file of the base in `folder`, the gravest first.
pub fn lint(folder: &Path) -> Result<Vec<Diagnostic>> {
    check::lint(&Layout::open(folder)?, &RelPath::root())
}

/// The environment variables that a concept names, with their decrypted values.
pub fn secrets(folder: &Path, id: &str) -> Result<Vec<(String, String)>> {
    secrets::decrypt(&Layout::open(folder)?, id)
}

/// The root of the base that `folder` is in, within its repository.
pub fn root_of(folder: &Path) -> Option<&Path> {
    let is_marked = |at: &&Path| {
        let declares = |layout: Layout| layout.cartographer || settings::About::load(&layout).okf_version.is_some();
        at.join(settings::FILE).is_file() || Layout::open(at).is_ok_and(declares)
    };
    let depth = folder.ancestors().position(|at| at.join(".git").exists()).map_or(usize::MAX, |top| top + 1);
    folder.ancestors().take(depth).find(is_marked)
}

/// The name that a base has if it is given none: its folder's.
pub fn name_of(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.file_name().map_or("kb".into(), |name| name.to_string_lossy().into_owned())
}

/// The git remotes of the repositories that the base in `folder` says it is for.
pub fn declared_repos(folder: &Path) -> Result<Vec<String>> {
    Ok(settings::Settings::load(&Layout::open(folder)?)?.repos)
}
