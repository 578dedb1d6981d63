//! `terret check`

use terret_apply::Conflict;
use terret_model::Result;

use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::project::{Project, Selection};
use crate::{report, sight};

#[derive(clap::Args)]
pub struct Args {
    /// Also exit 1 on a problem that `[accept]` does not name
    #[arg(long)]
    strict: bool,
    /// How findings are printed; `github` adds annotations for GitHub Actions
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Github,
}

/// A check of every client, as one step of another command.
pub fn once(context: &Context, strict: bool) -> Result<Outcome> {
    run(Args { strict, format: Format::Text, selection: Selection::default() }, context)
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    crate::scope::bound::refuse_broken(context)?;
    let mut project = Project::find(context, &args.selection)?;
    let conflicts = project.stage(false)?;
    let changes = terret_apply::changes(&project.tree)?;
    let mut outcome = Outcome::default();
    report::clients(&project, &mut outcome);
    if conflicts.is_empty() || !changes.is_empty() {
        report::changes(&changes, false, &mut outcome);
    } else {
        outcome.set("changes", &changes);
    }
    if conflicts.is_empty() && !changes.is_empty() {
        outcome.say("Run `terret sync`.");
    }
    outcome.is_repeatable = changes.is_empty() && conflicts.is_empty();
    outcome.diagnostics.extend(conflicts.iter().map(Conflict::diagnostic));
    let has_problems = report::attention(&project, &mut outcome);
    let over_budget = sight::over_budget(&project);
    if !changes.is_empty() || !conflicts.is_empty() || !over_budget.is_empty() || (args.strict && has_problems) {
        outcome.exit = Exit::Found;
    }
    outcome.diagnostics.extend(over_budget);
    if args.format == Format::Github {
        report::annotate(project.tree.root(), &changes, args.strict, &mut outcome);
    }
    Ok(outcome)
}
