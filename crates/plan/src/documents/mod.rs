//! Rules, skills, subagents and commands: which folders get a file, and which rules go into a block.

mod assess;
mod emit;
mod homes;
mod imports;
mod job;
mod placer;
mod rules;
mod slots;
mod unserved;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use terret_clients::Role;
use terret_dialects::plain_name;
use terret_hook::touch::ScopedText;
use terret_model::{Delivery, Document, Form, Kind, Result, Trigger};
use terret_source::RuleFallback;

use self::job::Job;
pub(crate) use self::placer::Placed;
use self::placer::Placer;
use self::slots::SlotIndex;
use crate::instructions::Routes;
use crate::pass::Pass;

/// `tracked` is what the tracked pass placed, if this is the personal one.
pub(crate) fn place(
    pass: &mut Pass<'_>,
    routes: &mut Routes,
    documents: &[Document],
    tracked: &Placed,
) -> Result<Placed> {
    let index = SlotIndex::new(pass, routes.block_files(pass)?, documents)?;
    for slot in index.slots.iter().rev().filter(|slot| slot.kind == Kind::Skill && slot.data.role <= Role::Own) {
        pass.vocabulary.skills_dirs.insert(pass.targets[slot.target].id.clone(), slot.data.path.clone());
    }
    let catalogues = vec![HashMap::new(); pass.targets.len()];
    let (known, placed, shared) = Default::default();
    let mut placer = Placer { pass, routes, index: &index, tracked, known, placed, shared, catalogues };
    let found = index.slots.iter().filter(|slot| slot.kind == Kind::Skill).flat_map(|slot| slot.found.keys());
    let mut skill_names: HashSet<String> = found.cloned().collect();
    let mut importers = Vec::new();
    // Skills come first: other bodies may name their folder, and other kinds must not take their names.
    for kind in [Kind::Skill, Kind::Command, Kind::Agent, Kind::Rule] {
        let mut of_kind: Vec<&Document> = documents.iter().filter(|document| document.kind() == kind).collect();
        of_kind.sort_by_key(|document| &document.meta.id);
        for document in of_kind.iter().copied() {
            let mut job = Job::new(Cow::Borrowed(document), placer.pass.wanted(&document.meta), &index);
            if skill_names.contains(&plain_name(document.name())) && job.stands_in() {
                let mut renamed = document.clone();
                renamed.meta.id.name = format!("{}-{kind}", document.name());
                job.renamed = Some(renamed);
            }
            let deliveries = if kind == Kind::Rule { placer.rule(job)? } else { placer.item(&job, 0)? };
            if kind == Kind::Rule {
                importers.extend(placer.pass.importer(document, &deliveries));
            }
            placer.pass.plan.deliveries.extend(deliveries);
        }
        skill_names.extend(of_kind.iter().map(|document| plain_name(document.name())));
        if kind == Kind::Skill {
            placer.settle_skills_dirs();
        }
    }
    for stand_in in placer.routes.stand_ins(placer.pass) {
        let mut job = Job::new(Cow::Owned(stand_in.rule), stand_in.wanted, &index).called(stand_in.id);
        job.may_be_in_block = false;
        let scope = ScopedText { folder: Some(stand_in.folder), ..ScopedText::default() };
        for mut delivery in placer.item(&job, 0)? {
            if job.trigger != Trigger::Always && placer.pass.config.rule_fallback != RuleFallback::Skill {
                placer.ask_for_hook(&job, &scope, &delivery);
            }
            if delivery.form != Form::None {
                (delivery.form, delivery.reason) =
                    (Form::Fallback, "it cannot be led to this file, so it gets a copy as a rule");
            }
            placer.routes.stood_in.insert((delivery.surface.clone(), delivery.name.clone()), delivery);
        }
    }
    let instructions = placer.routes.importers(placer.pass);
    placer.pass.report_imported_rules(&instructions);
    importers.extend(instructions);
    for imported in placer.pass.imported(&importers) {
        let deliveries = placer.import(imported)?;
        placer.pass.plan.deliveries.extend(deliveries);
    }
    if let Some((index_rule, wanted)) = placer.routes.index(placer.pass, &skill_names) {
        let mut deliveries = placer.item(&Job::new(Cow::Owned(index_rule), wanted, &index), 0)?;
        // It only names files, so whoever else sees it or lacks it is no worse off.
        deliveries.retain(Delivery::arrives);
        deliveries.iter_mut().for_each(|delivery| delivery.problems.clear());
        placer.pass.plan.deliveries.extend(deliveries);
    }
    placer.fit_catalogues()?;
    Ok(placer.placed)
}
