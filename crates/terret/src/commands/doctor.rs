//! `terret doctor`

use serde::Serialize;
use terret_model::{Result, Severity};
use terret_project::{Changes, Checkup, Environment, Transaction, roots};

use crate::arguments::Selection;
use crate::output::{Exit, Report, Ui};
use crate::views;

#[derive(clap::Args)]
pub struct Args {
    /// Make the repairs that are safe; `terret undo` takes them back
    #[arg(long)]
    fix: bool,
    /// With --fix: show what would change, and write nothing
    #[arg(long, requires = "fix")]
    dry_run: bool,
    /// List every finding
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
pub struct Diagnosis {
    /// With `--fix`.
    #[serde(flatten)]
    repairs: Option<Changes>,
    #[serde(flatten)]
    checkup: Checkup,
    #[serde(skip)]
    all: bool,
}

impl Report for Diagnosis {
    fn render(&self, ui: &mut Ui) {
        if let Some(repairs) = &self.repairs {
            repairs.render(ui);
            ui.say("");
        }
        let fix = ui.command("doctor --fix");
        ui.page(|columns| views::doctor::page(&self.checkup, &fix, self.all, columns));
        ui.diagnose_in_json(self.checkup.findings.iter().map(|finding| &finding.diagnostic));
    }

    fn exit(&self) -> Exit {
        Exit::found_if(self.checkup.findings.iter().any(|finding| finding.diagnostic.severity != Severity::Note))
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Diagnosis> {
    let (root, only) = (roots::repository(env)?, &args.selection.clients);
    let (transaction, mut tree) = Transaction::begin(env, root, "doctor --fix", !args.fix || args.dry_run)?;
    let (mut checkup, mut repairs) = (Checkup::of(env, &tree, only, None)?, None);
    if args.fix {
        let fixes: Vec<_> = checkup.findings.iter().filter_map(|finding| finding.fix.as_ref()).collect();
        fixes.iter().try_for_each(|fix| fix.stage(&mut tree))?;
        repairs = Some(transaction.commit(&tree)?);
        if !args.dry_run && !fixes.is_empty() {
            checkup = Checkup::of(env, &tree.afresh(), only, Some(checkup.clients))?;
        }
    }
    Ok(Diagnosis { repairs, checkup, all: args.all })
}
