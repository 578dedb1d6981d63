//! `terret remove`

use terret_model::Result;
use terret_project::{Options, Project, Synced, Transaction, packs, roots};

use crate::context::Context;
use crate::output::Confirmed;
use crate::report::packs::{Before, PackChanges};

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

pub fn run(args: Args, context: &Context) -> Result<Confirmed<PackChanges, Synced>> {
    let env = &context.env;
    let (transaction, mut tree) = Transaction::begin(env, roots::project(env)?, "remove", args.dry_run)?;
    let (source_folder, before) = (packs::source_folder(&tree), Before::pinned(&tree)?);
    args.names.iter().try_for_each(|name| source_folder.withdraw(&mut tree, name))?;
    let pins = terret_packs::Options { force: args.force, ..Default::default() };
    let project = Project::plan_with(env, tree, &Options::pinning(pins))?;
    let mut changes = before.compare(&project.packs, &[], false);
    for pack in args.names.iter().filter_map(|name| project.packs.get(name)) {
        let needer = pack.needed_by.as_deref().unwrap_or("a pack");
        changes.remarks.push(format!("{} stays, since {needer} needs it.", pack.name));
    }
    context.confirm(changes, None, || project.sync(&transaction, args.force))
}
