//! `terret update`

use terret_model::Result;
use terret_project::{Options, Project, Synced, Transaction, packs, roots};

use crate::context::Context;
use crate::output::Confirmed;
use crate::report::packs::{Before, PackChanges};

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

pub fn run(args: Args, context: &Context) -> Result<Confirmed<PackChanges, Synced>> {
    let env = &context.env;
    let (transaction, tree) = Transaction::begin(env, roots::project(env)?, "update", args.dry_run)?;
    let source_folder = packs::source_folder(&tree);
    let names = if args.names.is_empty() { source_folder.names(&tree)? } else { args.names };
    names.iter().try_for_each(|name| source_folder.check_known(&tree, name))?;
    let before = Before::read(env, &tree)?;
    let pins = terret_packs::Options { force: args.force, update: names.clone(), ..Default::default() };
    let project = Project::plan_with(env, tree, &Options::pinning(pins))?;
    let mut changes = before.compare(&project.packs, &names, args.diff);
    if names.is_empty() {
        changes.remarks.push(format!("There are no packs; `{}` adds one.", project.tree.command("add SOURCE")));
    }
    let asks = !args.dry_run && !project.tree.differences()?.is_empty();
    context.confirm(changes, asks.then_some("Update?"), || project.sync(&transaction, args.force))
}
