//! `terret workspace`

use std::path::PathBuf;

use terret_model::Result;
use terret_project::{Environment, roots};

use super::{check, sync};
use crate::output::{Exit, Report};
use crate::report::workspace::Workspace;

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

pub fn run(args: Args, env: &Environment) -> Result<Workspace> {
    let (Action::Status { folders } | Action::Sync { folders, .. } | Action::Check { folders, .. }) = &args.action;
    let folders = roots::of_workspace(env, &folders.given)?;
    Ok(match args.action {
        Action::Status { .. } => {
            Workspace::run(env, &folders, "to change", |env| Ok((Exit::Fine, check::once(env, false)?.pending)))
        }
        Action::Check { strict, .. } => Workspace::run(env, &folders, "to change", |env| {
            let checked = check::once(env, strict)?;
            Ok((checked.exit(), checked.pending))
        }),
        Action::Sync { force, locked, dry_run, .. } => {
            let pins = terret_packs::Options { locked, force, ..Default::default() };
            let changing = if dry_run { "to change" } else { "changed" };
            Workspace::run(env, &folders, changing, |env| Ok((Exit::Fine, sync::once(env, pins.clone(), dry_run)?)))
        }
    })
}
