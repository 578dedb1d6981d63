//! The two passes, and the order of the kinds in each.
//!
//! The tracked pass sees only what every checkout has, and decides the tracked files. The personal pass leaves those
//! as they are and adds untracked ones. It plans a group of kinds again only if this checkout has more that bears on
//! it: personal clients, personal items, or ignored files that change what a client loads.

use std::mem::take;

use terret_model::{Delivery, Kind, RelPath, Result};

use crate::instructions::{self, Routes};
use crate::pass::{Pass, Tracked};
use crate::plan::{Input, Plan};
use crate::user_files::UserFiles;
use crate::{documents, servers};

/// The kinds that are planned together.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    Documents,
    Servers,
    Settings,
}

impl Group {
    fn of(kind: Kind) -> Self {
        match kind {
            Kind::Instructions | Kind::Rule | Kind::Skill | Kind::Agent | Kind::Command => Self::Documents,
            Kind::Mcp => Self::Servers,
            Kind::Hook | Kind::Permission | Kind::Setting | Kind::Ignore | Kind::Review | Kind::Environment => {
                Self::Settings
            }
        }
    }
}

/// What a pass says of one group. Its outputs stay with the pass, where a later group may add to them.
struct Report {
    plan: Plan,
    /// An ignored file was treated as absent.
    passed_over: bool,
}

impl Report {
    fn take(pass: &mut Pass<'_>) -> Self {
        let mut plan = take(&mut pass.plan);
        pass.plan.outputs = take(&mut plan.outputs);
        plan.deliveries.sort_by_cached_key(|delivery| delivery.kind);
        Self { plan, passed_over: pass.user_files.take_passed_over() }
    }
}

pub fn plan(input: Input<'_>) -> Result<Plan> {
    let mut user_files = UserFiles::new(input.tree, input.ledger);
    user_files.instruction_homes.clone_from(&input.source.homes.instructions);
    let folders = instructions::folders(&user_files, input.targets, &input.source.homes)?;

    let mut pass = Pass::new(input, &user_files, input.targets, &input.source.shared, None);
    let (routes, drafts) = plan_documents(&mut pass, &folders, None, &documents::Placed::new())?;
    let mut documents = Report::take(&mut pass);
    let entries = servers::place(&mut pass, &servers::Placed::new())?;
    let mut servers = Report::take(&mut pass);
    let mut guarded = plan_settings(&mut pass, &documents.plan)?;
    let mut settings = Report::take(&mut pass);
    let (mut outputs, gathered) = (pass.plan.outputs, pass.gathered);

    let is_due = |group: Group, tracked: &Report| {
        tracked.passed_over
            || !input.personal_targets.is_empty()
            || !input.config.personal_disable.is_empty()
            || input.source.personal.metas().any(|meta| Group::of(meta.id.kind) == group)
    };
    // A subagent's file may have to deny each server by name, and a tracked one cannot name a personal server.
    let for_documents = is_due(Group::Documents, &documents) || !input.source.personal.servers.is_empty();
    let for_servers = is_due(Group::Servers, &servers);
    // Guards stand in for what the documents' deliveries lack.
    let for_settings = for_documents || is_due(Group::Settings, &settings);
    if for_servers || for_settings {
        let tracked = Tracked::new(input.targets.len(), &outputs, gathered);
        let (targets, items) = ([input.targets, input.personal_targets].concat(), input.source.all());
        let user_files = user_files.after(&outputs);
        let mut pass = Pass::new(input, &user_files, &targets, &items, Some(&tracked));
        if for_documents {
            plan_documents(&mut pass, &folders, Some(&routes), &drafts)?;
            pass.switch_off()?;
            documents = Report::take(&mut pass);
        }
        if for_servers {
            servers::place(&mut pass, &entries)?;
            pass.switch_off()?;
            servers = Report::take(&mut pass);
        }
        if for_settings {
            guarded = plan_settings(&mut pass, &documents.plan)?;
            pass.switch_off()?;
            settings = Report::take(&mut pass);
        }
        let mut personal = pass.plan.outputs;
        personal.iter_mut().for_each(|output| output.personal = true);
        outputs.append(&mut personal);
    }

    outputs.extend(input.source.homes.followers.iter().cloned());
    let mut plan = Plan { outputs, ..documents.plan };
    for (index, delivery) in guarded {
        plan.deliveries[index] = delivery;
    }
    for report in [servers, settings] {
        plan.deliveries.extend(report.plan.deliveries);
        plan.warnings.extend(report.plan.warnings);
    }
    Ok(plan)
}

fn plan_documents(
    pass: &mut Pass<'_>,
    folders: &[RelPath],
    tracked_routes: Option<&Routes>,
    tracked_drafts: &documents::Placed,
) -> Result<(Routes, documents::Placed)> {
    let items = pass.items;
    let mut routes = Routes::choose(pass, folders, &items.documents, tracked_routes)?;
    let drafts = documents::place(pass, &mut routes, &items.documents, tracked_drafts)?;
    routes.write(pass)?;
    pass.plan.deliveries.sort_by_cached_key(|delivery| (delivery.kind, delivery.name.clone()));
    Ok((routes, drafts))
}

/// Gives those deliveries of `documents` that a guard adds to, each with its index there.
fn plan_settings(pass: &mut Pass<'_>, documents: &Plan) -> Result<Vec<(usize, Delivery)>> {
    let first_output = pass.plan.outputs.len();
    pass.permissions()?;
    pass.ignore_files()?;
    pass.write_rule_files();
    let guarded = pass.guards(documents)?;
    pass.hooks()?;
    pass.write_entries()?;
    pass.write_manifest();
    pass.settings(first_output)?;
    pass.complete_lists()?;
    pass.reviews()?;
    pass.environment()?;
    Ok(guarded)
}
