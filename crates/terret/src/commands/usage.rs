//! `terret usage`

use jiff::{SignedDuration, Timestamp};
use terret_insight::usage::{Window, history};
use terret_model::{Form, Kind, Result};

use crate::context::Context;
use crate::data_folder::DataFolder;
use crate::homes::Homes;
use crate::layout::{Page, terminal_width};
use crate::outcome::Outcome;
use crate::progress::Progress;
use crate::project::Selection;
use crate::sight::{self, Sight};
use crate::views::usage;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Count only the last N days [default: all that the clients have kept]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
    /// Count the sessions of every project, not only of this one
    #[arg(long)]
    everywhere: bool,
    /// List every item
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn everything() -> Self {
        Self { all: true, ..Self::default() }
    }
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let in_project = sight::repository(context).is_ok();
    let sight = in_project.then(|| Sight::look(context, &Selection::only(Vec::new()))).transpose()?;
    let progress = Progress::new(context);
    let (page, mut outcome) = report(&args, context, sight.as_ref(), terminal_width(), &|line| progress.show(line))?;
    outcome.say(page.text());
    Ok(outcome)
}

/// Outside a project, every session counts.
pub fn report(
    args: &Args,
    context: &Context,
    sight: Option<&Sight>,
    columns: usize,
    progress: &dyn Fn(&str),
) -> Result<(Page, Outcome)> {
    let (mut registry, chosen) = (terret_clients::Registry::default(), &args.selection.clients);
    DataFolder::own(context)?.add_to(&mut registry)?;
    chosen.iter().try_for_each(|id| registry.check(id))?;
    let project = sight.map(|sight| &sight.tree).filter(|tree| !args.everywhere && !tree.is_home()).map(|it| it.root());
    let since = args.days.map(|days| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)));
    let (mut histories, mut outcome) = (Vec::new(), Outcome::default());
    for client in Homes::new(&registry).clients()? {
        let is_named = chosen.iter().any(|id| id.split('.').next() == Some(&client.id));
        if client.transcripts.is_some() && (is_named || chosen.is_empty()) {
            progress(&format!("Reading the transcripts of {}…", client.name));
            histories.extend(history(&client, |path| Homes::locate(&client, path), Window { project, since }));
        }
    }
    let deliveries = sight.iter().flat_map(|sight| &sight.picture.deliveries);
    let as_skills = deliveries.filter(|it| it.kind == Kind::Rule && it.form == Form::Fallback).map(|it| it.item());
    let rows = usage::rows(&sight.map(Sight::cost).unwrap_or_default(), &as_skills.collect::<Vec<_>>(), &histories);
    let days = args.days.map(|days| format!(" in the last {}", terret_model::text::count(days.into(), "day")));
    let period =
        format!("{}{}", if project.is_some() { "of this project" } else { "of any project" }, days.unwrap_or_default());
    let mut page = usage::page(&rows, &histories, &period, args.all, columns);
    let served = sight.iter().flat_map(|sight| &sight.targets).filter(|it| it.client.transcripts.is_none());
    let mut unseen: Vec<&str> = served.map(|target| target.client.id.as_str()).collect();
    unseen.dedup();
    if !unseen.is_empty() {
        page.aside(&format!("Use in {} is not counted: terret cannot read its sessions.", unseen.join(", ")));
    }
    outcome.diagnostics.extend(histories.iter().flat_map(|history| history.warnings.clone()));
    outcome.set("since", since.map(|time| format!("{time:.0}")));
    outcome.set("clients", histories);
    outcome.set("items", rows);
    Ok((page, outcome))
}
