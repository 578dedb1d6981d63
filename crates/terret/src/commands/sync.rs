//! `terret sync`

use terret_model::Result;

use crate::context::Context;
use crate::outcome::Outcome;
use crate::project::{Project, Selection, Transaction};

#[derive(clap::Args)]
pub struct Args {
    /// Overwrite edited output and files in the way; `undo` brings them back
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, tree) = Transaction::begin(context, context.project_root()?, "sync", args.dry_run)?;
    Project::plan(context, tree, &args.selection)?.sync(&transaction, args.force)
}
