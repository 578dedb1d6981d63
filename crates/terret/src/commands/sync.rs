//! `terret sync`

use terret_model::Result;
use terret_project::{Answer, Environment, Options, Project, SyncCache, Synced, Transaction, bindings, roots};

use crate::arguments::Selection;
use crate::context::Context;
use crate::output::{Exit, Printed};
use crate::watch;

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

pub fn run(args: Args, context: &Context) -> Result<Printed> {
    let env = &context.env.recording();
    let pins = terret_packs::Options { locked: args.locked, force: args.force, ..Default::default() };
    let options = Options { clients: args.selection.clients, pins };
    bindings::refuse_broken(env)?;
    if args.watch {
        return watch::run(context, &options);
    }
    let (transaction, tree) = Transaction::begin(env, roots::project(env)?, "sync", args.dry_run)?;
    let cache = SyncCache::new(env, (&context.format, &options.clients, args.locked, args.force, args.dry_run));
    if let Some(Answer { stdout, stderr }) = cache.recall(&transaction) {
        return Ok(Printed { exit: Exit::Fine, stdout, stderr });
    }
    let mut untouched = tree.clone();
    let synced = Project::plan_with(env, tree, &options).and_then(|project| project.sync(&transaction, args.force));
    // What stops the sync may be a credential in the personal layer, which the next `git add` must not take.
    let is_at_risk = synced.is_err() && !untouched.is_home() && untouched.repository().is_some();
    if is_at_risk && terret_apply::hide_exposed_layer(&mut untouched) == Ok(true) {
        transaction.commit(&untouched).ok();
    }
    let synced = synced?;
    let is_idle = synced.is_idle();
    let printed = context.brief_if(is_idle).present(synced);
    if is_idle {
        cache.keep(&printed.stdout, &printed.stderr);
    }
    Ok(printed)
}

/// A sync for every client, as one step of another command.
pub fn once(env: &Environment, pins: terret_packs::Options, dry_run: bool) -> Result<Synced> {
    let (transaction, tree) = Transaction::begin(env, roots::project(env)?, "sync", dry_run)?;
    let options = Options::pinning(pins);
    Project::plan_with(env, tree, &options)?.sync(&transaction, options.pins.force)
}
