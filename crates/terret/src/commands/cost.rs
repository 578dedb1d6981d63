//! `terret cost`

use serde::Serialize;
use terret_insight::cost::Cost;
use terret_insight::tokens::REFERENCE;
use terret_model::{Diagnostic, Result};
use terret_project::{Environment, Inspection, over_budget};

use crate::arguments::Selection;
use crate::output::{Exit, Report, Ui};
use crate::views;

#[derive(clap::Args)]
pub struct Args {
    /// List every item, limit and saving
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
pub struct Costs {
    estimate: Estimate,
    budget: Option<usize>,
    #[serde(flatten)]
    cost: Cost,
    #[serde(skip)]
    over_budget: Option<Diagnostic>,
    #[serde(skip)]
    all: bool,
    #[serde(skip)]
    inspection: Inspection,
}

#[derive(Serialize)]
struct Estimate {
    /// The tokenizer whose counts are estimated.
    of: &'static str,
}

impl Report for Costs {
    fn render(&self, ui: &mut Ui) {
        ui.page(|columns| views::cost::page(&self.inspection, &self.cost, self.all, columns));
        ui.diagnose(&self.inspection.gaps());
        ui.diagnose_in_json(&self.over_budget);
    }

    fn exit(&self) -> Exit {
        Exit::found_if(self.over_budget.is_some())
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Costs> {
    let inspection = Inspection::of(env, &args.selection.clients)?;
    Ok(Costs {
        estimate: Estimate { of: REFERENCE },
        budget: inspection.budget(),
        cost: inspection.cost(env),
        over_budget: inspection.managed.as_ref().and_then(|managed| over_budget(&managed.project)),
        all: args.all,
        inspection,
    })
}
