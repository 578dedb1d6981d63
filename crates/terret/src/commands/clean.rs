//! `terret clean`

use terret_apply::Options;
use terret_model::Result;

use crate::context::Context;
use crate::outcome::Outcome;
use crate::project::{Project, Selection, Transaction, refuse};

#[derive(clap::Args)]
pub struct Args {
    /// Remove edited output too; `undo` brings it back
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, mut tree) = Transaction::begin(context, context.likely_root(), "clean", args.dry_run)?;
    let ledger = context.ledger(&tree)?;
    // Only a narrowed run needs the source, to know which files the other clients still need.
    let places = if args.selection.clients.is_empty() {
        None
    } else {
        let all = Project::plan(context, tree.clone(), &Selection::default())?;
        let (going, staying): (Vec<_>, Vec<_>) = {
            let going = args.selection.narrow(&all.registry, all.targets.clone())?;
            all.targets.iter().cloned().partition(|target| going.iter().any(|other| other.id == target.id))
        };
        Some((all.plan.places_of(&going), all.plan.places_of(&staying)))
    };
    let only =
        places.map(|(going, staying)| move |path: &terret_model::RelPath| going.cover(path) && !staying.cover(path));
    let options = Options { force: args.force, only: only.as_ref().map(|only| only as _), ..Options::default() };
    refuse(&terret_apply::clean(&mut tree, &ledger, &options)?)?;
    let mut outcome = Outcome::default();
    transaction.commit(&tree, &mut outcome)?;
    Ok(outcome)
}
