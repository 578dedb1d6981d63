//! `terret undo`

use terret_apply::Store;
use terret_model::{Code, Diagnostic, Result};

use crate::context::Context;
use crate::outcome::Outcome;
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    /// Go ahead even if the files have changed since; their content is kept in a backup
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let store = Store::of(&context.state_dir()?, &context.tree_at(context.likely_root())?)?;
    let mut outcome = Outcome::default();
    outcome.diagnostics.extend(store.recovered());
    // Rolling back an interrupted run is the undo that was asked for.
    let undone = if store.has_undone() { None } else { store.undo(args.force, args.dry_run)? };
    outcome.set("undone", undone.as_ref().map(|undone| &undone.command));
    let Some(undone) = undone else {
        outcome.set("changes", [(); 0]);
        outcome.say(if store.has_undone() { "Took back the interrupted run." } else { "Nothing to undo." });
        return Ok(outcome);
    };
    outcome.say(format!("{} `terret {}`.", if args.dry_run { "Would take back" } else { "Took back" }, undone.command));
    report::changes(&undone.changes, !args.dry_run, &mut outcome);
    let kept = |backup: std::path::PathBuf| {
        Diagnostic::note(Code::Backup, format!("what was overwritten is in {}", backup.display()))
    };
    outcome.diagnostics.extend(undone.backup.map(kept));
    Ok(outcome)
}
