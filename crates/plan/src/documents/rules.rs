//! What is particular to rules: their fallbacks, and sections for some clients in a text that all of them load.

use std::borrow::Cow;

use terret_clients::{Role, Surface};
use terret_dialects::Vocabulary;
use terret_dialects::body::{self, Section};
use terret_hook::touch::ScopedText;
use terret_model::{Delivery, Document, Form, Kind, RelPath, Result, SKILL_FILE, Trigger};
use terret_source::RuleFallback;

use super::job::Job;
use super::placer::Placer;
use crate::plan::OnTouch;

impl Placer<'_, '_> {
    pub(super) fn rule(&mut self, mut job: Job<'_>) -> Result<Vec<Delivery>> {
        let Trigger::Globs(globs) = job.trigger.clone() else { return self.parts(&job) };
        let fallback =
            if job.document.front.flag("critical") { RuleFallback::Inline } else { self.pass.config.rule_fallback };
        let scopes =
            |target: &Surface| target.slots(Kind::Rule).any(|slot| slot.role <= Role::Own && slot.globs.is_some());
        let lacking: Vec<usize> =
            (0..job.wanted.len()).filter(|at| job.wanted[*at] && !scopes(&self.pass.targets[*at])).collect();
        let mut by_hook = Vec::new();
        match fallback {
            RuleFallback::Inline if !lacking.is_empty() => {
                let preface = format!("When working on files matching `{}`:\n\n", globs.join("`, `"));
                let body = (preface + job.document.body.trim_start_matches('\n')).into();
                job.inlined = Some(Document { body, ..job.document.clone().into_owned() });
                (job.may_be_skill, job.may_be_in_block) = (false, true);
            }
            RuleFallback::Inline => job.may_be_skill = false,
            RuleFallback::Hook => {
                by_hook.extend(lacking.into_iter().filter(|at| self.pass.targets[*at].client.hooks.is_some()))
            }
            RuleFallback::Both | RuleFallback::Skill => {}
        }
        by_hook.iter().for_each(|at| job.wanted[*at] = false);
        let mut deliveries = self.item(&job, 0)?;
        for target in by_hook.into_iter().map(|at| &self.pass.targets[at]) {
            // One that gets it through another client's file anyway needs no hook.
            if let Some(delivery) = deliveries.iter_mut().find(|delivery| delivery.surface == target.id) {
                delivery.problems.clear();
                continue;
            }
            deliveries.push(Delivery::new(&job.id, &target.id, Form::None));
        }
        if matches!(fallback, RuleFallback::Both | RuleFallback::Hook) {
            let scope = ScopedText { globs, ..ScopedText::default() };
            deliveries.iter().for_each(|delivery| self.ask_for_hook(&job, &scope, delivery));
        }
        Ok(deliveries)
    }

    /// For a surface that has the rule only as a skill, or not at all. A skill of the user's own loads as it did.
    pub(super) fn ask_for_hook(&mut self, job: &Job<'_>, scope: &ScopedText, delivery: &Delivery) {
        let (meta, vocabulary) = (&job.document.meta, &self.pass.vocabulary);
        let is_copy = |path: &RelPath| path.name() == SKILL_FILE && !self.pass.input.source.homes.taken.contains(path);
        let is_skill = delivery.form == Form::Fallback && delivery.paths.iter().all(is_copy);
        let is_absent = delivery.form == Form::None && delivery.paths.is_empty();
        let target = self.pass.targets.iter().find(|target| target.id == delivery.surface);
        let Some(target) = target.filter(|_| is_skill || is_absent) else { return };
        let mut scoped = ScopedText { name: job.id.name.clone(), ..scope.clone() };
        // The runner reads no file outside the repository that it works in.
        match delivery.paths.first().filter(|_| !self.pass.input.tree.is_home()) {
            Some(skill) => scoped.file = Some(skill.clone()),
            None => {
                let (tiers, commands) = (vocabulary.tiers.clone(), vocabulary.commands.clone());
                let vocabulary = Vocabulary { tiers, commands, ..Vocabulary::default() };
                scoped.text = vocabulary.word(&job.document.body, &[target], None);
            }
        }
        let (item, surface) = (job.id.clone(), target.id.clone());
        self.pass.plan.on_touch.push(OnTouch { item, surface, is_personal: meta.is_personal(), scoped });
    }

    /// An always-on rule's common text goes to all, and its `terret:only` sections by themselves to those they name.
    fn parts(&mut self, job: &Job<'_>) -> Result<Vec<Delivery>> {
        let varies = job.trigger == Trigger::Always && job.varies;
        let sections = if varies { body::sections(&job.document.body).unwrap_or_default() } else { Vec::new() };
        let targets = self.pass.targets;
        let gets = |section: &Section, at: usize| job.wanted[at] && section.audience.includes(&targets[at].id);
        // Decided by the team's surfaces alone, so that both passes cut the rule alike.
        let team = self.pass.earlier.map_or(targets.len(), |earlier| earlier.surfaces);
        let (common, particular): (Vec<&Section>, Vec<&Section>) =
            sections.iter().partition(|section| (0..team).all(|at| gets(section, at) == job.wanted[at]));
        if particular.is_empty() {
            return self.item(job, 0);
        }
        let mut deliveries: Vec<Delivery> = Vec::new();
        for (part, sections) in [common, particular].into_iter().enumerate() {
            let sections: Vec<&Section> =
                sections.into_iter().filter(|section| part == 0 || !section.text.trim().is_empty()).collect();
            if sections.iter().all(|section| section.text.trim().is_empty()) {
                continue;
            }
            let mut document = Document { location: None, ..job.document.clone().into_owned() };
            document.body = sections.iter().map(|section| marked(section)).collect::<String>().into();
            if part > 0 {
                document.meta.id.name = format!("{}-only", document.name());
            }
            let wanted = (0..targets.len()).map(|at| sections.iter().any(|section| gets(section, at))).collect();
            let part_job = Job::new(Cow::Owned(document), wanted, self.index).called(job.id.clone());
            for delivery in self.item(&part_job, part)? {
                match deliveries.iter_mut().find(|other| other.surface == delivery.surface) {
                    Some(other) => absorb(other, delivery),
                    None => deliveries.push(delivery),
                }
            }
        }
        Ok(deliveries)
    }
}

fn marked(section: &Section) -> String {
    match &section.audience.only {
        Some(ids) => format!(
            "<!-- terret:only {} -->\n{}\n<!-- terret:end -->\n",
            ids.join(" "),
            section.text.trim_end_matches('\n')
        ),
        None => section.text.clone(),
    }
}

fn absorb(whole: &mut Delivery, part: Delivery) {
    let paths: Vec<_> = part.paths.into_iter().filter(|path| !whole.paths.contains(path)).collect();
    whole.paths.extend(paths);
    whole.load.always.extend(part.load.always);
    for mut problem in part.problems {
        problem.message = format!("a `terret:only` section: {}", problem.message);
        whole.report(problem);
    }
}
