//! `terret eject`

use terret_import::Ejection;
use terret_model::{Code, Delivery, Diagnostic, Form, ProblemKind, Result};
use terret_source::RuleFallback;

use crate::context::Context;
use crate::outcome::Outcome;
use crate::project::{Project, Selection, Sources, Transaction};

#[derive(clap::Args)]
pub struct Args {
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (transaction, tree) = Transaction::begin(context, context.project_root()?, "eject", args.dry_run)?;
    let before = Project::plan(context, tree.clone(), &Selection::default())?.plan.deliveries;
    let mut sources = Sources::read(context, tree)?;
    sources.config.standalone = true;
    if sources.config.rule_fallback == RuleFallback::Hook {
        sources.config.rule_fallback = RuleFallback::Skill;
    }
    let mut project = Project::of(context, sources, &Selection::default())?;
    // An edited file is about to be the user's anyway, so it stays as it is.
    project.stage(false)?;
    let Project { mut tree, registry, source, plan, targets, .. } = project;
    let ejection = Ejection { registry: &registry, targets: &targets, source: &source, deliveries: &plan.deliveries };
    let mut outcome = Outcome::default();
    outcome.diagnostics.extend(terret_import::eject(&mut tree, &ejection)?);
    outcome.diagnostics.extend(losses(&before, &plan.deliveries));
    if !args.dry_run
        && !context.confirm(&mut outcome, "Remove .terret/ and keep the clients' files as plain files?", true)
    {
        outcome.say("Nothing was changed.");
        return Ok(outcome);
    }
    transaction.commit(&tree, &mut outcome)?;
    if !args.dry_run {
        outcome.say(
            "The clients' files are yours now. `terret undo` takes this back, and `terret init` imports them again.",
        );
    }
    Ok(outcome)
}

/// What a client had through terret, and has less of without it.
fn losses(before: &[Delivery], after: &[Delivery]) -> Vec<Diagnostic> {
    let mut causes = std::collections::BTreeMap::<(&str, String), Vec<&str>>::new();
    for old in before.iter().filter(|old| old.form != Form::None) {
        let new = after.iter().find(|new| new.surface == old.surface && new.kind == old.kind && new.name == old.name);
        let problems = new.into_iter().flat_map(|new| &new.problems);
        let mut fresh = problems.filter(|problem| {
            problem.kind != ProblemKind::OverCap && old.problems.iter().all(|known| known.message != problem.message)
        });
        let is_gone = new.is_none_or(|new| new.form == Form::None);
        if let Some(cause) =
            fresh.next().map(|problem| problem.message.as_str()).or(is_gone.then_some("it needs terret"))
        {
            let clients = causes.entry((cause, old.item().to_string())).or_default();
            clients.extend((!clients.contains(&old.client.as_str())).then_some(old.client.as_str()));
        }
    }
    let warning = |((cause, item), clients): ((&str, String), Vec<&str>)| {
        Diagnostic::warning(Code::NeedsTerret, format!("{}: {item}: {cause}", clients.join(", ")))
    };
    causes.into_iter().map(warning).collect()
}
