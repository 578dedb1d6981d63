//! `terret cost`

use serde_json::json;
use terret_insight::tokens::REFERENCE;
use terret_model::Result;

use crate::context::Context;
use crate::layout::terminal_width;
use crate::outcome::{Exit, Outcome};
use crate::project::Selection;
use crate::sight::{self, Sight};
use crate::views;

#[derive(clap::Args)]
pub struct Args {
    /// List every item, limit and saving
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (sight, mut outcome) = (Sight::look(context, &args.selection)?, Outcome::default());
    let cost = sight.cost();
    outcome.say(views::cost::page(&sight, &cost, args.all, terminal_width()).text());
    if sight.budget().is_some_and(|budget| cost.over(budget).next().is_some()) {
        outcome.exit = Exit::Found;
        outcome.tell(sight.managed.iter().flat_map(|managed| sight::over_budget(&managed.project)));
    }
    outcome.diagnostics.extend(sight.gaps());
    outcome.set("estimate", json!({"of": REFERENCE}));
    outcome.set("budget", sight.budget());
    outcome.set("clients", cost.surfaces);
    outcome.set("items", cost.items);
    outcome.set("savings", cost.savings);
    Ok(outcome)
}
