//! `terret compare`

use serde::Serialize;
use terret_clients::{Registry, Surface};
use terret_insight::cost::SurfaceCost;
use terret_model::{Code, Diagnostic, Result};
use terret_project::{Environment, Inspection, Options, Project, roots, stage_client};

use crate::output::{Report, Ui};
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

#[derive(Serialize)]
pub struct Comparison {
    from: String,
    to: String,
    differences: Vec<compare::Difference>,
    cost: Vec<SurfaceCost>,
    #[serde(skip)]
    sides: [Surface; 2],
    /// The clients that the project does not serve yet.
    #[serde(skip)]
    added: Vec<String>,
    #[serde(skip)]
    all: bool,
    #[serde(skip)]
    inspection: Inspection,
}

impl Report for Comparison {
    fn render(&self, ui: &mut Ui) {
        ui.page(|columns| {
            let sides = self.sides.each_ref();
            let mut page = compare::page(&self.inspection, sides, &self.differences, &self.cost, self.all, columns);
            if !self.added.is_empty() {
                page.gap();
                page.aside(&format!("As it would be with {} among the project's clients.", self.added.join(" and ")));
            }
            page
        });
        ui.diagnose(&self.inspection.gaps());
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Comparison> {
    let mut tree = env.tree_at(env.likely_root())?;
    let registry = terret_source::registry(&tree)?;
    let (from, to) = (first_surface(&registry, &args.from)?, first_surface(&registry, &args.to)?);
    if from.id == to.id {
        let error = Diagnostic::error(Code::Usage, format!("both sides are `{}`", from.id));
        return Err(error.hint("name two clients; `terret clients` lists them").into());
    }
    let (both, mut added) = ([from.id.clone(), to.id.clone()], Vec::new());
    let inspection = if roots::has_plan(env) {
        let served = Project::find(env, &[])?.targets;
        for (id, side) in [(args.from, &from), (args.to, &to)] {
            if served.iter().all(|target| target.id != side.id) {
                stage_client(&mut tree, &id, true)?;
                added.push(id);
            }
        }
        Inspection::planned(env, Project::plan_with(env, tree, &Options::only(&both))?)?
    } else {
        Inspection::of(env, &both)?
    };
    Ok(Comparison {
        from: from.id.clone(),
        to: to.id.clone(),
        differences: compare::differences(&inspection, &from, &to),
        cost: inspection.cost(env).surfaces,
        sides: [from, to],
        added,
        all: args.all,
        inspection,
    })
}

/// A client's id stands for its first surface.
fn first_surface(registry: &Registry, id: &str) -> Result<Surface> {
    let unknown = || Diagnostic::error(Code::UnknownClient, format!("`{id}` has no surface")).hint("name one in full");
    Ok(registry.targets(&[id])?.into_iter().next().ok_or_else(unknown)?)
}
