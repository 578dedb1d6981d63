//! `terret compare`

use terret_clients::{Registry, Target};
use terret_model::{Code, Diagnostic, Result};

use crate::context::Context;
use crate::layout::terminal_width;
use crate::outcome::Outcome;
use crate::project::{Project, Selection};
use crate::sight::{Sight, has_source, stage_client};
use crate::views::compare;

#[derive(clap::Args)]
pub struct Args {
    /// The client or surface that you use now
    #[arg(value_name = "A")]
    from: String,
    /// The one that you would move to; the project need not serve it yet
    #[arg(value_name = "B")]
    to: String,
    /// Name every item
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let mut tree = context.tree_at(context.likely_root())?;
    let registry = terret_source::registry(&tree)?;
    let (from, to) = (first_surface(&registry, &args.from)?, first_surface(&registry, &args.to)?);
    if from.id == to.id {
        let error = Diagnostic::error(Code::Usage, format!("both sides are `{}`", from.id));
        return Err(error.hint("name two clients; `terret clients` lists them").into());
    }
    let (selection, mut added) = (Selection::only(vec![from.id.clone(), to.id.clone()]), Vec::new());
    let sight = if has_source(context) {
        let served = Project::find(context, &Selection::default())?.targets;
        for (id, side) in [(&args.from, &from), (&args.to, &to)] {
            if served.iter().all(|target| target.id != side.id) {
                stage_client(&mut tree, id, true)?;
                added.push(id.as_str());
            }
        }
        Sight::planned(Project::plan(context, tree, &selection)?)?
    } else {
        Sight::look(context, &selection)?
    };
    let (found, cost, mut outcome) = (compare::differences(&sight, &from, &to), sight.cost(), Outcome::default());
    let mut page = compare::page(&sight, [&from, &to], &found, &cost, args.all, terminal_width());
    if !added.is_empty() {
        page.gap();
        page.aside(&format!("As it would be with {} among the project's clients.", added.join(" and ")));
    }
    outcome.say(page.text());
    outcome.diagnostics.extend(sight.gaps());
    outcome.set("from", &from.id);
    outcome.set("to", &to.id);
    outcome.set("differences", found);
    outcome.set("cost", cost.surfaces);
    Ok(outcome)
}

/// A client's id stands for its first surface.
fn first_surface(registry: &Registry, id: &str) -> Result<Target> {
    let unknown = || Diagnostic::error(Code::UnknownClient, format!("`{id}` has no surface")).hint("name one in full");
    Ok(registry.targets(&[id])?.into_iter().next().ok_or_else(unknown)?)
}
