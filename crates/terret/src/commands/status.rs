//! `terret status`

use serde_json::json;
use terret_model::Result;

use crate::context::Context;
use crate::layout::terminal_width;
use crate::outcome::Outcome;
use crate::project::Selection;
use crate::sight::Sight;
use crate::views::status;

#[derive(clap::Args, Default)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let (sight, mut outcome) = (Sight::look(context, &args.selection)?, Outcome::default());
    outcome.say(status::page(&sight, terminal_width()).text());
    let conflicts = sight.managed.iter().flat_map(|managed| &managed.conflicts);
    outcome.tell(conflicts.clone().map(|it| it.diagnostic().with_severity(terret_model::Severity::Warning)));
    let conflicts = conflicts.map(|it| json!({"path": it.path, "key": it.key, "item": it.item, "edited": it.edited}));
    outcome.diagnostics.extend(sight.gaps());
    outcome.set("initialised", sight.managed.is_some());
    outcome.set("clients", status::rows(&sight));
    outcome.set("changes", sight.managed.as_ref().map_or(&[][..], |managed| &managed.changes));
    outcome.set("conflicts", conflicts.collect::<Vec<_>>());
    outcome.set("deliveries", &sight.picture.deliveries);
    Ok(outcome)
}
