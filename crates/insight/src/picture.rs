//! What every surface gets: by the plan in a terret project, and by the files as they lie in any other.

use std::collections::{BTreeMap, HashMap, HashSet};

use terret_clients::{Role, Target};
use terret_model::{
    BlockStyle, Content, Delivery, Diagnostic, Form, INSTRUCTIONS_FILE, ItemId, Kind, Output, Problem, ProblemKind,
    RelPath, Trigger,
};
use terret_source::Items;

use crate::reading::{Reading, When, repeats};
use crate::survey::{Files, Survey};

const AS_FOUND: &str = "the file lies where this client looks";

#[derive(Debug, Default)]
pub struct Picture {
    pub deliveries: Vec<Delivery>,
    pub readings: Vec<Reading>,
    /// Files that could not be read, and so are left out.
    pub faults: Vec<Diagnostic>,
}

impl Picture {
    /// For a project that has no source.
    pub fn found(files: &Files<'_>, targets: &[Target], survey: Survey<'_>) -> Self {
        let mut deliveries = BTreeMap::<(ItemId, String), Delivery>::new();
        let mut deliver = |item: &ItemId, surface: &str, path: &RelPath, change: &dyn Fn(&mut Delivery)| {
            let fresh = || Delivery { reason: AS_FOUND, ..Delivery::new(item, surface, Form::Native) };
            let delivery = deliveries.entry((item.clone(), surface.to_owned())).or_insert_with(fresh);
            delivery.paths.extend((!delivery.paths.contains(path)).then(|| path.clone()));
            change(delivery);
        };
        let wait = |delivery: &mut Delivery, target: &Target, awaits: Option<&String>| {
            if let Some((name, condition)) = awaits.and_then(|name| target.client.conditions.get_key_value(name)) {
                delivery.wait_for(name, &condition.cure);
            }
        };
        let form = |role: Role| if role == Role::Borrowed { Form::Shared } else { Form::Native };
        // A file that is loaded through a link is one item with its target.
        let mut readings = survey.readings;
        for reading in readings.iter_mut().filter(|reading| reading.item.kind == Kind::Instructions) {
            reading.item.name = files.real(&RelPath::of(&reading.item.name)).to_string();
        }
        readings.iter().for_each(|reading| deliver(&reading.item, &reading.surface, &reading.path, &|_| {}));
        let loaded: HashSet<_> = readings.iter().map(|reading| (&reading.item, &reading.surface)).collect();
        for seen in survey.documents.iter().filter(|seen| seen.behind.is_none()) {
            let is_loaded = loaded.contains(&(&seen.item, &seen.target.id));
            if seen.is_skipped() && !is_loaded {
                deliver(&seen.item, &seen.target.id, &seen.path, &|delivery| {
                    delivery.form = Form::None;
                    let problem = Problem::new(ProblemKind::Unsupported, "the client skips the file");
                    delivery.report(problem.hint("`terret doctor` says why"));
                });
            } else if !seen.is_skipped() {
                deliver(&seen.item, &seen.target.id, &seen.path, &|delivery| {
                    delivery.form = form(seen.slot.role);
                    wait(delivery, seen.target, seen.slot.awaits.as_ref());
                });
            }
        }
        for server in survey.servers.iter().filter(|server| !server.is_off()) {
            deliver(&ItemId::new(Kind::Mcp, &server.name), &server.target.id, &server.file.path, &|delivery| {
                delivery.form = form(server.slot.role);
                let file = server.target.client.files.get(&server.slot.file);
                wait(delivery, server.target, server.slot.awaits.as_ref().or(file.and_then(|it| it.awaits.as_ref())));
            });
        }
        for target in targets {
            for (name, file) in crate::survey::hooks(files, target) {
                deliver(&ItemId::new(Kind::Hook, name), &target.id, &file, &|_| {});
            }
            let own: Vec<&Reading> = readings.iter().filter(|reading| reading.surface == target.id).collect();
            for repeat in repeats(&own) {
                deliver(&repeat.reading.item, &target.id, &repeat.reading.path, &|delivery| {
                    let problem = Problem::new(ProblemKind::Duplicate, format!("it repeats `{}`", repeat.of.path));
                    delivery.report(problem.hint("run `terret init`, which gives every client one copy"));
                });
            }
        }
        Self { deliveries: deliveries.into_values().collect(), readings, faults: survey.faults }
    }

    /// For a terret project. `survey` is of the files as a sync leaves them, and adds those that are the user's own.
    pub fn planned(
        files: &Files<'_>,
        survey: Survey<'_>,
        deliveries: Vec<Delivery>,
        items: &Items,
        outputs: &[Output],
    ) -> Self {
        let triggers: HashMap<&ItemId, Trigger> =
            items.documents.iter().map(|it| (&it.meta.id, it.trigger())).collect();
        let mut readings: Vec<Reading> =
            deliveries.iter().flat_map(|it| planned(it, triggers.get(&it.item()))).collect();
        let carried: HashSet<_> =
            deliveries.iter().flat_map(|it| it.paths.iter().map(|path| (&it.surface, path))).collect();
        let whole = outputs.iter().filter(|output| matches!(output.content, Content::File(_) | Content::Link(_)));
        let generated: HashSet<RelPath> = whole.map(|output| files.real(&output.path)).collect();
        for mut reading in survey.readings {
            if reading.item.kind != Kind::Instructions {
                let is_own = !carried.contains(&(&reading.surface, &reading.path));
                readings.extend((is_own && !generated.contains(&files.real(&reading.path))).then_some(reading));
                continue;
            }
            let real = files.real(&RelPath::of(&reading.item.name));
            let is_source = real == files.real(&real.folder().join(INSTRUCTIONS_FILE));
            let text = if reading.when == When::Always { &mut reading.always } else { &mut reading.on_demand };
            if let Ok(own) = terret_edit::block::remove(&real, BlockStyle::Markdown, text) {
                *text = own.into();
            }
            if !is_source && !text.trim().is_empty() {
                readings.push(reading);
            }
        }
        Self { deliveries, readings, faults: survey.faults }
    }

    /// Every item, sorted.
    pub fn items(&self) -> Vec<ItemId> {
        let mut items: Vec<ItemId> = self.deliveries.iter().map(Delivery::item).collect();
        items.extend(self.readings.iter().map(|reading| reading.item.clone()));
        items.sort();
        items.dedup();
        items
    }
}

/// One reading for each copy that the delivery makes the surface load.
fn planned(delivery: &Delivery, trigger: Option<&Trigger>) -> Vec<Reading> {
    let load = &delivery.load;
    let when = match (load.always.is_empty(), load.on_demand.is_empty(), trigger) {
        (false, true, _) => When::Always,
        (false, false, _) => When::Picked,
        _ if delivery.kind == Kind::Instructions => When::Below(RelPath::of(&delivery.name).folder()),
        (.., Some(Trigger::Globs(globs))) if delivery.kind == Kind::Rule => When::Globs(globs.clone()),
        _ => When::Asked,
    };
    let copy = |at: usize| Reading {
        item: delivery.item(),
        surface: delivery.surface.clone(),
        path: delivery.paths.get(at).or(delivery.paths.first()).cloned().unwrap_or_default(),
        when: when.clone(),
        always: load.always.get(at).cloned().unwrap_or_default(),
        on_demand: load.on_demand.get(at).cloned().unwrap_or_default(),
    };
    (0..load.always.len().max(load.on_demand.len())).map(copy).collect()
}
