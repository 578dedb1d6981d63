//! `terret trust`

use serde_json::json;
use terret_model::{Code, Diagnostic, Result};
use terret_packs::{Files, Options, Pack};

use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::packs;
use crate::packs::report::{patch, show, visible};
use crate::project::{Project, Selection, Transaction};
use crate::style::{STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    /// The pack whose hooks, servers and scripts may run, exactly as they are now
    name: String,
    /// Overwrite edited output and files in the way; `undo` brings them back
    #[arg(long)]
    force: bool,
    /// Show what would run, and give no consent
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, tree) = Transaction::begin(context, context.project_root()?, "trust", args.dry_run)?;
    packs::site(&tree).check_known(&tree, &args.name)?;
    // Where the trusted files are lost, all of the pack is shown as new.
    let before = packs::resolve(context, &mut tree.clone()).unwrap_or_default();
    let trusted = before.get(&args.name).map(|pack| pack.trusted.clone()).unwrap_or_default();
    let pinning = context.pinning(Options { force: args.force, trust: vec![args.name.clone()], ..Options::default() });
    let project = Project::plan(&pinning, tree, &Selection::default())?;
    let mut outcome = Outcome::default();
    // What is shown is what the staged lock gives consent to, so a folder that changes meanwhile gains nothing.
    let is_new = project.packs.get(&args.name).is_some_and(|pack| review(pack, &trusted, &mut outcome));
    if !is_new {
        outcome.say(format!("Nothing in {} awaits consent.", args.name));
    } else if !args.dry_run && !context.confirm(&mut outcome, "Let this run?", false) {
        let hint = "read it, then answer yes on a terminal or pass `--yes`";
        outcome
            .diagnostics
            .push(Diagnostic::error(Code::NoConsent, "no consent was given, so nothing changed").hint(hint));
        outcome.exit = Exit::Failed;
        return Ok(outcome);
    }
    Ok(outcome.and(project.sync(&transaction, args.force)?))
}

/// Shows how the pack's runnable files differ from the `trusted` ones, and says whether they do.
fn review(pack: &Pack, trusted: &Files, outcome: &mut Outcome) -> bool {
    let difference = patch(trusted, &pack.trusted);
    show(&difference, outcome);
    let mut items = Vec::new();
    for item in pack.items.values().filter(|item| item.differs(trusted, &pack.trusted)) {
        let Some(reason) = &item.risk else { continue };
        outcome.say(format!("{} {reason}", paint(STRONG, visible(&item.id.to_string()))));
        items.push(json!({ "kind": item.id.kind, "name": item.id.name, "reason": reason }));
    }
    outcome.set("items", items);
    outcome.set("diff", &difference);
    !difference.is_empty()
}
