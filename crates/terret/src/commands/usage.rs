//! `terret usage`

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use terret_clients::Registry;
use terret_insight::usage::{History, Window, history};
use terret_model::{Diagnostic, Form, Kind, RelPath, Result, text};
use terret_project::{ClientHomes, Environment, Inspection, roots};

use crate::arguments::Selection;
use crate::data_folder::DataFolder;
use crate::layout::Page;
use crate::output::{Report, Ui};
use crate::progress::Progress;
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

#[derive(Serialize)]
pub struct Usage {
    since: Option<String>,
    clients: Vec<History>,
    items: Vec<usage::Row>,
    /// Which transcripts count, in words.
    #[serde(skip)]
    period: String,
    /// The project's clients whose transcripts terret cannot read.
    #[serde(skip)]
    unseen: Vec<String>,
    #[serde(skip)]
    all: bool,
}

impl Report for Usage {
    fn render(&self, ui: &mut Ui) {
        ui.page(|columns| self.page(columns));
        ui.diagnose(self.warnings());
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Usage> {
    let inspection = if roots::repository(env).is_ok() { Some(Inspection::of(env, &[])?) } else { None };
    let progress = Progress::new(env);
    Usage::of(&args, env, inspection.as_ref(), &|line| progress.show(line))
}

impl Usage {
    /// Outside a project, every session counts.
    pub fn of(
        args: &Args,
        env: &Environment,
        inspection: Option<&Inspection>,
        progress: &dyn Fn(&str),
    ) -> Result<Self> {
        let (mut registry, chosen) = (Registry::default(), &args.selection.clients);
        DataFolder::own(env)?.add_to(&mut registry)?;
        chosen.iter().try_for_each(|id| registry.check(id))?;
        let project = inspection.filter(|it| !args.everywhere && !it.tree.is_home()).map(|it| it.tree.root());
        let since = args.days.map(|days| Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)));
        let (homes, mut clients) = (ClientHomes::new(env, &registry), Vec::new());
        for client in homes.clients()? {
            let is_named = chosen.iter().any(|id| id.split('.').next() == Some(&client.id));
            if client.transcripts.is_some() && (is_named || chosen.is_empty()) {
                progress(&format!("Reading the transcripts of {}…", client.name));
                let locate = |path: &RelPath| homes.locate(&client, path).unwrap_or_default();
                clients.extend(history(&client, locate, Window { project, since }));
            }
        }
        let deliveries = inspection.iter().flat_map(|it| &it.loaded.deliveries);
        let as_skills = deliveries.filter(|it| it.kind == Kind::Rule && it.form == Form::Fallback).map(|it| it.item());
        let items = usage::rows(&inspection.map(|it| it.cost(env)).unwrap_or_default(), &as_skills.collect(), &clients);
        let mut period = String::from(if project.is_some() { "of this project" } else { "of any project" });
        if let Some(days) = args.days {
            period += &format!(" in the last {}", text::count(days.into(), "day"));
        }
        let served = inspection.iter().flat_map(|it| &it.targets).filter(|it| it.client.transcripts.is_none());
        let mut unseen: Vec<String> = served.map(|target| target.client.id.clone()).collect();
        unseen.dedup();
        Ok(Self { since: since.map(|time| format!("{time:.0}")), clients, items, period, unseen, all: args.all })
    }

    pub fn page(&self, columns: usize) -> Page {
        let mut page = usage::page(&self.items, &self.clients, &self.period, self.all, columns);
        if !self.unseen.is_empty() {
            page.aside(&format!("Use in {} is not counted: terret cannot read its sessions.", self.unseen.join(", ")));
        }
        page
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.clients.iter().flat_map(|history| &history.warnings)
    }
}
