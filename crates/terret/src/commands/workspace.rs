//! `terret workspace`

use std::collections::BTreeSet;
use std::path::PathBuf;

use terret_model::{CONFIG_FILE, Code, Diagnostic, Result};
use terret_tree::{find_roots, real_path};

use super::{check, sync};
use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::scope::bindings::Bindings;
use crate::scope::{bound, many};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show which projects are out of date
    Status {
        #[command(flatten)]
        folders: Folders,
    },
    /// Sync every project
    Sync {
        /// Overwrite edited output and files in the way; `undo` in a project brings them back
        #[arg(long)]
        force: bool,
        /// Fail where packs.lock would change
        #[arg(long)]
        locked: bool,
        /// Show what would change, and write nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        folders: Folders,
    },
    /// Exit 1 if a sync would change anything in any project
    Check {
        /// Also exit 1 on a problem that `[accept]` does not name
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        folders: Folders,
    },
}

#[derive(clap::Args)]
struct Folders {
    /// Where to look for projects [default: the working folder; with --user, every bound folder]
    #[arg(value_name = "DIR")]
    given: Vec<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    Ok(match args.action {
        Action::Status { folders } => {
            let status = |at: &Context| {
                let mut outcome = check::once(at, false)?;
                outcome.exit = Exit::Fine;
                Ok(outcome)
            };
            many::run(context, &folders.find(context)?, "to change", status)
        }
        Action::Check { strict, folders } => {
            many::run(context, &folders.find(context)?, "to change", |at| check::once(at, strict))
        }
        Action::Sync { force, locked, dry_run, folders } => {
            let context = &context.pinning(terret_packs::Options { locked, force, ..Default::default() });
            let changing = if dry_run { "to change" } else { "changed" };
            many::run(context, &folders.find(context)?, changing, |at| sync::once(at, force, dry_run))
        }
    })
}

impl Folders {
    /// The projects, and the folders that packs are or were bound to.
    fn find(&self, context: &Context) -> Result<Vec<PathBuf>> {
        let mut starts: Vec<PathBuf> = self.given.iter().map(|dir| real_path(&context.folder.join(dir))).collect();
        if let Some((given, _)) = self.given.iter().zip(&starts).find(|(_, start)| !start.exists()) {
            return Err(Diagnostic::error(Code::Io, "there is no such folder")
                .file(given.display())
                .hint("correct the path")
                .into());
        }
        starts.extend((starts.is_empty() && !context.user).then(|| context.folder.clone()));
        let is_served = |root: &PathBuf| {
            [CONFIG_FILE, terret_apply::LOCAL_LEDGER_FILE].iter().any(|file| root.join(file).is_file())
        };
        let mut found: BTreeSet<_> =
            starts.iter().flat_map(|start| find_roots(start, true)).filter(is_served).collect();
        if let Ok(home) = context.home_tree() {
            let is_wanted = |root: &PathBuf| starts.is_empty() || starts.iter().any(|start| root.starts_with(start));
            for binding in &Bindings::read(&home)?.all {
                let overlaps =
                    |place: PathBuf| is_wanted(&place) || starts.iter().any(|start| start.starts_with(&place));
                if binding.place(&home).is_some_and(overlaps) {
                    found.extend(bound::roots_of(&home, binding, None).into_iter().filter(is_wanted));
                }
            }
        }
        if found.is_empty() {
            let error = Diagnostic::error(Code::NoProject, "there is no terret project and no bound folder there");
            return Err(error.hint("name the folders that hold your repositories").into());
        }
        Ok(found.into_iter().collect())
    }
}
