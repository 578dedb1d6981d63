//! `terret sync`

use terret_model::Result;
use terret_packs::Options;

use crate::context::Context;
use crate::outcome::Outcome;
use crate::project::{Project, Selection, Transaction};

#[derive(clap::Args)]
pub struct Args {
    /// Overwrite edited output and files in the way; `undo` brings them back
    #[arg(long)]
    force: bool,
    /// Fail if packs.lock would change
    #[arg(long)]
    locked: bool,
    /// Keep running, and sync after each change of the source or of a pack in a folder
    #[arg(long, conflicts_with_all = ["force", "dry_run"])]
    watch: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let context = &context.pinning(Options { locked: args.locked, force: args.force, ..Options::default() });
    crate::scope::bound::refuse_broken(context)?;
    if args.watch {
        return crate::watch::run(context, &args.selection);
    }
    let (transaction, tree) = Transaction::begin(context, context.project_root()?, "sync", args.dry_run)?;
    Project::plan(context, tree, &args.selection)?.sync(&transaction, args.force)
}

/// A sync for every client, as one step of another command.
pub fn once(context: &Context, force: bool, dry_run: bool) -> Result<Outcome> {
    let (transaction, tree) = Transaction::begin(context, context.project_root()?, "sync", dry_run)?;
    Project::plan(context, tree, &Selection::default())?.sync(&transaction, force)
}
