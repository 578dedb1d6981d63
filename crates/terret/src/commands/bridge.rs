//! `terret mcp`: one stdio server for the knowledge bases of the folder that a client works in.

use std::path::PathBuf;
use std::sync::Arc;

use terret_kb::server::{self, FromRoots};
use terret_kb::{Bases, ServedBase};
use terret_model::Result;
use terret_project::Environment;
use terret_project::bases::{self, Named};

/// With `--user` it serves the user's own bases only, and none that a project names.
pub fn run(only: Option<String>, env: &Environment) -> Result<()> {
    if env.interactive {
        anstream::eprintln!("Waiting for an MCP client on stdin. `terret sync` sets this up for your clients.");
    }
    let start = env.clone();
    let from_folders: FromRoots = Arc::new(move |folders| served(folders, only.as_deref(), &start));
    let here = from_folders(std::slice::from_ref(&env.folder));
    // Editors start servers in the home folder or their own; then only the client knows the workspace.
    let is_placed = env.find_project().is_some() || env.folder.join(terret_tree::git::FOLDER).exists();
    server::stdio(here, bases::writer(env), (!is_placed).then_some(from_folders))
}

/// Where several folders have a base of one name, the first counts.
fn served(folders: &[PathBuf], only: Option<&str>, start: &Environment) -> Bases {
    let is_served = |base: &&Named| only.map_or(!base.has_own_entry, |name| name == base.name());
    let mut served = Bases::default();
    for folder in folders {
        let found = match bases::of(&Environment { folder: folder.clone(), ..start.clone() }) {
            Ok(found) => found.iter().filter(is_served).map(Named::served).collect(),
            // A client hides the output of a server that fails to start, so the tools tell of the mistake.
            Err(failure) => vec![ServedBase::local("unreadable", move || Err(failure.clone()))],
        };
        for one in found {
            if served.0.iter().all(|known| known.name != one.name) {
                served.0.push(one);
            }
        }
    }
    served
}
