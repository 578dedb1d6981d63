//! `terret update`

use terret_model::Result;
use terret_packs::Options;

use crate::context::Context;
use crate::outcome::Outcome;
use crate::packs::{self, report::Before};
use crate::project::{Project, Selection, Transaction};

#[derive(clap::Args, Default)]
pub struct Args {
    /// The packs to move to the tips of their refs [default: all]
    names: Vec<String>,
    /// Also show the lines that change
    #[arg(long)]
    diff: bool,
    /// Accept a tag that has moved, and overwrite edited output
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, tree) = Transaction::begin(context, context.project_root()?, "update", args.dry_run)?;
    let site = packs::site(&tree);
    let names = if args.names.is_empty() { site.names(&tree)? } else { args.names };
    names.iter().try_for_each(|name| site.check_known(&tree, name))?;
    let before = Before::read(context, &tree)?;
    let pinning = context.pinning(Options { force: args.force, update: names.clone(), ..Options::default() });
    let project = Project::plan(&pinning, tree, &Selection::default())?;
    let mut outcome = before.report(&project.packs, &names, args.diff);
    if names.is_empty() {
        outcome.say("There are no packs; `terret add SOURCE` adds one.");
    }
    let moves = !project.tree.differences()?.is_empty();
    if moves && !args.dry_run && !context.confirm(&mut outcome, "Update?", true) {
        outcome.say("Nothing was changed.");
        return Ok(outcome);
    }
    Ok(outcome.and(project.sync(&transaction, args.force)?))
}
