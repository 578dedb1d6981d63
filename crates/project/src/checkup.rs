//! What `doctor` finds: in the source, the plan, the ledger and the files as they lie.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use serde::Serialize;
use terret_apply::{Conflict, Ledger};
use terret_insight::doctor::{Finding, Input, Machine, Presence, examine, title};
use terret_model::{Code, Delivery, Diagnostic, Ownership, ProblemKind, RelPath, Result, Severity, text};
use terret_source::Items;
use terret_tree::Tree;

use crate::attention::{needs_decision, warnings};
use crate::budget::over_budget;
use crate::client_homes::ClientHomes;
use crate::environment::Environment;
use crate::naming::{count_kinds, name_file, name_surfaces};
use crate::project::{Options, Project};
use crate::{bases, machine, roots, sources};

#[derive(Serialize)]
pub struct Checkup {
    pub clients: Vec<Presence>,
    pub findings: Vec<Finding>,
}

impl Checkup {
    /// A source that cannot be read is a finding like any other. `known` spares asking the clients again.
    pub fn of(env: &Environment, tree: &Tree, only: &[String], known: Option<Vec<Presence>>) -> Result<Self> {
        let (registry, host) = (sources::registry(env, tree)?, machine::host_of(env, tree.root())?);
        let has_plan = roots::has_plan(env);
        let (mut found, mut items, mut doubled) = (Vec::new(), Items::default(), HashSet::new());
        let (mut planned_targets, mut accepted) = (None, Vec::new());
        if has_plan {
            match Project::plan_with(env, tree.clone(), &Options::only(only)) {
                Ok(mut project) => {
                    found = of_project(&mut project);
                    let twice = project.plan.deliveries.iter().filter(|it| it.has(ProblemKind::Duplicate));
                    doubled.extend(twice.flat_map(|delivery| &delivery.paths).map(RelPath::to_string));
                    items = project.source.all();
                    accepted = project.config.accept;
                    planned_targets = Some(project.targets);
                }
                Err(failure) => found = failure.0,
            }
        }
        let targets = match planned_targets {
            Some(targets) => targets,
            None if only.is_empty() => machine::in_use(tree, &registry, &host)?,
            None => registry.targets(only)?,
        };
        let mut bystanders = Vec::new();
        if !has_plan && only.is_empty() {
            bystanders = registry.targets(&machine::USUAL_CLIENTS)?;
            bystanders.retain(|other| targets.iter().all(|target| target.id != other.id));
        }
        let clients =
            known.unwrap_or_else(|| machine::presences(&host, &ClientHomes::new(env, &registry), &targets, tree));
        let ledger = Ledger::read(tree).unwrap_or_default();
        let mut findings = examine(&Input {
            tree,
            registry: &registry,
            surfaces: &targets,
            bystanders: &bystanders,
            source: has_plan.then_some((&items, &ledger as &dyn Ownership)),
            machine: &Machine {
                has_program: &|name| env.has_program(name),
                is_set: &|name| env.system.variable(name).is_some_and(|value| !value.is_empty()),
                clients: &clients,
                is_windows: cfg!(windows),
            },
        });
        // The plan has spoken of these, or the project has accepted them.
        let places: HashSet<_> = found.iter().map(|it| (it.code, it.file.clone(), it.line)).collect();
        findings.retain(|Finding { diagnostic: it, .. }| {
            let is_planned = it.code == Code::Duplicate && it.file.as_ref().is_some_and(|file| doubled.contains(file));
            !is_planned && !places.contains(&(it.code, it.file.clone(), it.line))
        });
        findings.extend(found.into_iter().chain(bases::waiting_writes(env)).map(Finding::from));
        if tree.is_home() {
            findings.iter_mut().for_each(|it| it.diagnostic = name_file(it.diagnostic.clone(), Some(tree)));
        }
        findings.retain(|finding| !accepted.iter().any(|(pattern, _)| finding.is_named_by(pattern)));
        findings.sort_by_key(|it| (it.diagnostic.severity, title(it.diagnostic.code), Reverse(it.clients.len())));
        Ok(Self { clients, findings })
    }
}

/// What the source's own reading, the plan and the ledger find.
fn of_project(project: &mut Project) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = warnings(project);
    found.iter_mut().filter(|it| it.is_minor).for_each(|it| it.severity = Severity::Note);
    found.extend(project.strays().into_iter().chain(project.namesakes(|_| true)));
    for kind in ProblemKind::ALL {
        let is_open =
            |it: &&Delivery| it.problems.iter().any(|problem| problem.kind == kind && needs_decision(it, problem));
        let affected = || project.plan.deliveries.iter().filter(is_open);
        let items: BTreeSet<_> = affected().map(Delivery::item).collect();
        let what = match items.first() {
            Some(only) if items.len() == 1 => only.to_string(),
            Some(_) => count_kinds(items.iter().map(|item| item.kind)),
            None => continue,
        };
        let who = name_surfaces(affected().map(|delivery| &*delivery.surface), &project.targets);
        let warning = Diagnostic::warning(Code::Problem, format!("{kind}: {what} ({who})"));
        found.push(warning.hint(format!(
            "`{}` gives each cause, with its cure and the id that accepts it",
            project.tree.command("status")
        )));
    }
    match project.stage(false).and_then(|conflicts| Ok((conflicts, terret_apply::changes(&project.tree)?))) {
        Ok((conflicts, changes)) => {
            found.extend(conflicts.iter().map(Conflict::diagnostic));
            if !changes.is_empty() {
                let message = format!("{} to write or remove", text::count(changes.len(), "file"));
                found.push(
                    Diagnostic::warning(Code::Drift, message).hint(format!("run `{}`", project.tree.command("sync"))),
                );
            }
        }
        Err(failure) => found.extend(failure.0),
    }
    found.extend(over_budget(project));
    found
}
