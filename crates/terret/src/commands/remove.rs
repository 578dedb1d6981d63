//! `terret remove`

use terret_model::Result;
use terret_packs::Options;

use crate::context::Context;
use crate::outcome::Outcome;
use crate::packs::{self, report::Before};
use crate::project::{Project, Selection, Transaction};

#[derive(clap::Args)]
pub struct Args {
    /// The packs or knowledge bases to stop using
    #[arg(required = true)]
    names: Vec<String>,
    /// Remove edited output too; `undo` brings it back
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, mut tree) = Transaction::begin(context, context.project_root()?, "remove", args.dry_run)?;
    let (site, before) = (packs::site(&tree), Before::pinned(&tree)?);
    args.names.iter().try_for_each(|name| site.withdraw(&mut tree, name))?;
    let pinning = context.pinning(Options { force: args.force, ..Options::default() });
    let project = Project::plan(&pinning, tree, &Selection::default())?;
    let mut outcome = before.report(&project.packs, &[], false);
    for pack in args.names.iter().filter_map(|name| project.packs.get(name)) {
        outcome.say(format!("{} stays, since {} needs it.", pack.name, pack.needed_by.as_deref().unwrap_or("a pack")));
    }
    Ok(outcome.and(project.sync(&transaction, args.force)?))
}
