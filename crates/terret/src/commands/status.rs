//! `terret status`

use serde::Serialize;
use terret_model::{Diagnostic, ItemId, Result, Severity};
use terret_project::{Changes, Deliveries, Environment, Inspection, bases};

use crate::arguments::Selection;
use crate::output::{Report, Ui};
use crate::views::status;

#[derive(clap::Args, Default)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
pub struct Status {
    initialised: bool,
    clients: Vec<status::Row>,
    #[serde(flatten)]
    changes: Changes,
    conflicts: Vec<ShownConflict>,
    deliveries: Deliveries,
    #[serde(skip)]
    inspection: Inspection,
    #[serde(skip)]
    waiting_writes: Vec<Diagnostic>,
}

#[derive(Serialize)]
struct ShownConflict {
    path: String,
    key: Option<Vec<String>>,
    item: Option<ItemId>,
    edited: bool,
    #[serde(skip)]
    warning: Diagnostic,
}

impl Report for Status {
    fn render(&self, ui: &mut Ui) {
        ui.page(|columns| status::page(&self.inspection, columns));
        ui.diagnose(&self.inspection.gaps());
        ui.diagnose(&self.waiting_writes);
        ui.diagnose_in_json(self.conflicts.iter().map(|conflict| &conflict.warning));
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Status> {
    let inspection = Inspection::of(env, &args.selection.clients)?;
    let (tree, managed) = (&inspection.tree, inspection.managed.as_ref());
    let conflicts = managed.iter().flat_map(|managed| &managed.conflicts).map(|conflict| ShownConflict {
        path: tree.shown(&conflict.path),
        key: conflict.key.clone(),
        item: conflict.item.clone(),
        edited: conflict.edited,
        warning: conflict.diagnostic().with_severity(Severity::Warning),
    });
    Ok(Status {
        initialised: managed.is_some(),
        clients: status::rows(&inspection),
        changes: managed.map(|managed| Changes::pending(tree, &managed.changes)).unwrap_or_default(),
        conflicts: conflicts.collect(),
        deliveries: Deliveries::new(tree, inspection.targets.clone(), inspection.loaded.deliveries.clone()),
        inspection,
        waiting_writes: bases::waiting_writes(env),
    })
}
