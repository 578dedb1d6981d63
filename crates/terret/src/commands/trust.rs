//! `terret trust`

use serde::Serialize;
use terret_model::{Code, Diagnostic, ItemId, Result};
use terret_project::{Options, Project, Synced, Transaction, packs, roots};

use crate::context::Context;
use crate::output::{Exit, Report, Ui};
use crate::report::patch::{patch, show, visible};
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

#[derive(Serialize)]
pub struct Trusted {
    /// `None` once it has been printed.
    #[serde(flatten)]
    review: Option<Review>,
    /// `None` without consent.
    #[serde(flatten)]
    synced: Option<Synced>,
}

/// How a pack's runnable files differ from those that have consent.
#[derive(Serialize)]
struct Review {
    items: Vec<Risk>,
    diff: String,
    #[serde(skip)]
    name: String,
}

#[derive(Serialize)]
struct Risk {
    #[serde(flatten)]
    id: ItemId,
    reason: String,
}

impl Report for Trusted {
    fn render(&self, ui: &mut Ui) {
        self.review.render(ui);
        self.synced.render(ui);
        if self.synced.is_none() {
            let error = Diagnostic::error(Code::NoConsent, "no consent was given, so nothing changed");
            ui.diagnose([&error.hint("read it, then answer yes on a terminal or pass `--yes`")]);
        }
    }

    fn exit(&self) -> Exit {
        if self.synced.is_some() { Exit::Fine } else { Exit::Failed }
    }
}

impl Report for Review {
    fn render(&self, ui: &mut Ui) {
        show(&self.diff, ui);
        for Risk { id, reason } in &self.items {
            ui.say(format!("{} {reason}", paint(STRONG, visible(&id.to_string()))));
        }
        if self.diff.is_empty() {
            ui.say(format!("Nothing in {} awaits consent.", self.name));
        }
    }
}

pub fn run(args: Args, context: &Context) -> Result<Trusted> {
    let env = &context.env;
    let (transaction, tree) = Transaction::begin(env, roots::project(env)?, "trust", args.dry_run)?;
    packs::source_folder(&tree).check_known(&tree, &args.name)?;
    // Where the trusted files are lost, all of the pack is shown as new.
    let before = packs::resolve(env, &mut tree.clone(), &Default::default()).unwrap_or_default();
    let trusted = before.get(&args.name).map(|pack| pack.trusted.clone()).unwrap_or_default();
    let pins = terret_packs::Options { force: args.force, trust: vec![args.name.clone()], ..Default::default() };
    let project = Project::plan_with(env, tree, &Options::pinning(pins))?;
    // What is shown is what the staged lock gives consent to, so a folder that changes meanwhile gains nothing.
    let mut review = Review { items: Vec::new(), diff: String::new(), name: args.name };
    if let Some(pack) = project.packs.get(&review.name) {
        review.diff = patch(&trusted, &pack.trusted);
        for item in pack.items.values().filter(|item| item.differs(&trusted, &pack.trusted)) {
            review.items.extend(item.risk.clone().map(|reason| Risk { id: item.id.clone(), reason }));
        }
    }
    let needs_consent = !review.diff.is_empty() && !args.dry_run;
    let mut review = Some(review);
    if needs_consent && !context.ask(&mut review, "Let this run?", false) {
        return Ok(Trusted { review, synced: None });
    }
    Ok(Trusted { review, synced: Some(project.sync(&transaction, args.force)?) })
}
